# shellcheck shell=bash
# compile_for_cpu SOURCE OUTPUT [FLAG...]. Headers that a flag names come before the project's.
compile_for_cpu() {
    "$CLANG" -x c++ -std=c++20 -O1 -fPIC -shared -nostdlib -fuse-ld=lld -Wl,-Bsymbolic -w \
        -fvisibility-inlines-hidden -fno-strict-aliasing -fno-stack-protector -fno-math-errno \
        "${@:3}" -I"$SOURCE/rocm_ck/include" -I"$SOURCE/device/include" "$1" -o "$2"
}
