# shellcheck shell=bash
# Sourced by the tests of whole trees and wheels.
# shellcheck source=../split/common.sh
source "$SOURCE/tests/split/common.sh"
unset ROCM_CK_SHIM_TARGETS HSA_OVERRIDE_GFX_VERSION
gpus

samples() { /usr/bin/python3 -B "$SOURCE/tests/sdk/samples.py" "$@"; }

# fat OUTPUT BUILD UNIT...: a library, or without .so a program, whose run() launches each unit.
# A unit is its targets with commas between. The made-up code differs from one BUILD to another.
fat() {
    local work kind=-pie
    work=$(mktemp -d -p "$scratch")
    samples source "$work" "${@:2}"
    [[ $1 != *.so* ]] || kind=-shared
    mkdir -p "$(dirname "$1")"
    cc -fPIC $kind "$work/fat.c" "$stand_in/libamdhip64.so.6" -o "$1"
    rm -r "$work"
}

# put FILE...: each holds its own name.
put() {
    local file
    for file; do
        mkdir -p "$(dirname "$file")"
        echo "${file#*/}" >"$file"
    done
}

# code_object TARGET OUTPUT
code_object() {
    mkdir -p "$(dirname "$2")"
    echo 'extern "C" __attribute__((global)) void kernel() {}' >"$scratch/empty.hip"
    compile_kernel "$1" "$scratch/empty.hip" "$2" -mcode-object-version=6
}

# on GPU COMMAND...: with the shim, on a GPU that takes these targets, best first.
on() { ROCM_CK_SHIM_TARGETS=${1%%,*} STAND_IN_GPU=$1, preloaded "${@:2}"; }

files_in() { (cd "$1" && find . ! -type d -printf '%P\n' | LC_ALL=C sort | paste -sd ' '); }
names_in() { (cd "$1" && find . -mindepth 1 -maxdepth 1 -printf '%P\n' | LC_ALL=C sort | paste -sd ' '); }

# install_overlays OUTPUT OVERLAY...
install_overlays() {
    local overlay
    rm -rf "$1"
    mkdir "$1"
    for overlay in "${@:2}"; do
        cp -a "$overlay/." "$1"
    done
}

# new_environment DIRECTORY: then `pip_in DIRECTORY ...` works on it, offline.
new_environment() { /usr/bin/python3 -m venv --without-pip "$1"; }
pip_in() {
    PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1 \
        /usr/bin/python3 -m pip --python "$1/bin/python" "${@:2}"
}
