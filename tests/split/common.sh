# shellcheck shell=bash
# Sourced by the tests of splitting.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
here=$SOURCE/tests/split
# shellcheck disable=SC2034 # the tests use it
objects=$BUILD/tests/split/objects
stand_in=$BUILD/tests/split/hip
shim=$BUILD/lib/librocm_ck_shim.so.0
# ROCM_CK_TEST_KPACK_LIBRARY names another implementation of AMD's C API, such as AMD's.
kpack=${ROCM_CK_TEST_KPACK_LIBRARY:-$BUILD/lib/rocm_ck/compat/librocm_kpack.so.0}
export LD_LIBRARY_PATH=$stand_in:$BUILD/lib

binaries() { /usr/bin/python3 -B "$here/binaries.py" "$@"; }
size_of() { stat -L -c %s "$1"; }

# objects_come_back COUNT FAT SPLIT
objects_come_back() { expect 0 "^$1 objects came back" binaries objects "$2" "$3" "$kpack"; }

# compile_unit NUMBER OUTPUT FLAG...
compile_unit() {
    "$CLANG" -x hip -std=c++20 -O1 -fPIC -nogpuinc -nogpulib -mcode-object-version=5 \
        "-DUNIT=$1" -c "$here/program/unit.hip.in" -o "$2" "${@:3}"
}

# link_with_hip OUTPUT ARGUMENT...
link_with_hip() { "$CLANG" --driver-mode=g++ -o "$@" "${hip:-$stand_in/libamdhip64.so.6}"; }

# gpus GFX_TARGET_VERSION...: describes a machine as its driver would.
gpus() {
    export ROCM_CK_SYSROOT=$scratch/machine
    rm -rf "$ROCM_CK_SYSROOT"
    mkdir -p "$ROCM_CK_SYSROOT/dev/dri"
    local n=0 version node
    for version; do
        node=$ROCM_CK_SYSROOT/sys/devices/virtual/kfd/kfd/topology/nodes/$((++n))
        mkdir -p "$node"
        echo "$n" >"$node/gpu_id"
        printf 'gfx_target_version %s\ndrm_render_minor %s\n' "$version" "$n" >"$node/properties"
        touch "$ROCM_CK_SYSROOT/dev/dri/renderD$n"
    done
}

preloaded() { LD_PRELOAD=$shim${LD_PRELOAD:+:$LD_PRELOAD} "$@"; }

# prints WANTED COMMAND...: it succeeds, and prints exactly that.
prints() {
    expect 0 "" "${@:2}"
    same "$output" "$1"
}
