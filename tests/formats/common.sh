# shellcheck shell=bash
# Sourced by the tests of bundle kinds and file formats.
# shellcheck source=../split/common.sh
source "$SOURCE/tests/split/common.sh"
formats=$SOURCE/tests/formats

# listed FILE: its entries, each as UNIT=TARGET.
listed() {
    rocm-ck ls "$1" | awk 'NR > 1 { sub(/.*#/, "", $NF); print $NF "=" $1 }' | LC_ALL=C sort | xargs
}

fatbins() { /usr/bin/python3 -B "$formats/fatbins.py" "$@"; }

# cuda_unit NUMBER OUTPUT 'TARGET[:METHOD[:KIB]]...' [FLAG...]: clang's host code, around made-up entries.
cuda_unit() {
    local entries
    read -ra entries <<<"$3"
    fatbins make "${entries[@]}" >"$2.fatbin"
    "$CLANG" -x cuda --cuda-host-only --no-offload-new-driver -nocudainc -nocudalib -w -O1 \
        -Xclang -target-sdk-version=12.0 -Xclang -fcuda-include-gpubinary -Xclang "$2.fatbin" \
        "-DUNIT=$1" -c "$formats/program/host.cu.in" -o "$2" "${@:4}"
}

# stand_in_cuda: builds libcudart.so, and cudart.o to link in statically.
stand_in_cuda() {
    "$CLANG" -x c -O1 -fPIC -DONLY_CUDA -shared "$formats/program/stand_in.c.in" -o libcudart.so
    "$CLANG" -x c -O1 -fPIC -DONLY_CUDA -fvisibility=hidden -c "$formats/program/stand_in.c.in" -o cudart.o
    LD_LIBRARY_PATH+=:$PWD
}

c_compiler() { "$CLANG" --driver-mode=gcc "$@"; }
link() { "$CLANG" --driver-mode=g++ -L. -o "$@"; }

# keeps INPUT IDS ENTRIES
keeps() {
    rocm-ck prune "$1" -o kept --keep "$2" >/dev/null
    same "$(listed kept)" "$3"
}

# is_sound FILE: binutils finds nothing wrong with it.
is_sound() { same "$(readelf -aW "$1" 2>&1 >/dev/null)" ""; }
