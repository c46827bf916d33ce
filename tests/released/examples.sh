#!/usr/bin/env bash
# The examples of the first release run unchanged: as they were compiled then, and compiled anew.
# shellcheck source=common.sh
source "$SOURCE/tests/released/common.sh"
# shellcheck source=../device/for_cpu.sh
source "$SOURCE/tests/device/for_cpu.sh"

release=0346c70
git -C "$SOURCE" cat-file -e $release 2>/dev/null || skip "this copy has no git history to take $release from"
mkdir released
git -C "$SOURCE" archive $release examples {rocm_ck,host,device}/include | tar -x -C released
examples=$PWD/released/examples

for headers in "$PWD/released" "$SOURCE"; do
    out=$(mktemp -d -p "$PWD")
    mkdir "$out/rocm_ck"
    includes=(-I"$headers"/{rocm_ck,host,device}/include)
    link=(-L"$BUILD/lib" -lrocm_ck "-Wl,-rpath,$BUILD/lib")
    gcc "${includes[@]}" "$examples/c/main.c" "${link[@]}" -o "$out/c"
    for example in gemm transformer-block plain-kernel; do
        g++ -std=c++20 "${includes[@]}" -DPACK_DIRECTORY="\"$out/rocm_ck\"" "$examples/$example/main.cpp" "${link[@]}" -o "$out/$example"
    done
    g++ -std=c++20 "${includes[@]}" -I"$examples/kernel-library/include" "$examples"/kernel-library/{main,ramp}.cpp \
        "${link[@]}" -o "$out/kernel-library"
    for stem in kernel-library/ramp plain-kernel/vectors; do
        compile_for_cpu "$examples/$stem.hip" "$out/${stem#*/}.co" "${includes[@]}"
        rocm-ck pack -o "$out/rocm_ck/${stem#*/}_cpu.kpack" "$out/${stem#*/}.co" >/dev/null
    done

    export ROCM_CK_PATH=$out/rocm_ck
    for example in c gemm transformer-block plain-kernel kernel-library; do
        expect 0 verified "$out/$example"
        expect 0 verified with_released_kernels "$out/$example"
    done
done
expect 0 verified python3 "$examples/python/gemm.py" "$BUILD/lib/librocm_ck.so.0"
expect 0 verified python3 "$examples/python/gemm.py" "$PWD/prefix/lib/librocm_ck.so.0"
