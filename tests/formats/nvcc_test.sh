# shellcheck shell=bash
# usage: nvcc_test.sh [gpu]
# What nvcc really writes. With `gpu`, each program also runs on an sm_90 GPU, where it must print
# the same fat, pruned and split.
# shellcheck source=common.sh
source "$SOURCE/tests/formats/common.sh"
command -v nvcc >/dev/null || skip "nvcc is not installed"
nvcc --help | grep -c compute_100f >/dev/null || skip "nvcc is older than CUDA 12.9"
on_gpu=${1:-}
[[ -z $on_gpu || $(rocm-ck devices) == *cuda:0*sm_90* ]] || skip "there is no sm_90 GPU"

# unit NUMBER OUTPUT CODE,CODE... [FLAG...]
unit() {
    local code codes=()
    for code in ${3//,/ }; do codes+=(-gencode "arch=compute_${code#*_},code=$code"); done
    nvcc -x cu -c -Xcompiler -fPIC --expt-relaxed-constexpr "-DUNIT=$1" "${codes[@]}" "${@:4}" \
        "$formats/program/unit.cu.in" -o "$2"
}
g++ -c -fPIC "$here/program/main.cpp"
unit 1 lz4.o sm_80,sm_90a,sm_90,compute_80 --compress-mode=speed -Xfatbin -compress-all &
unit 2 zstd.o sm_86,sm_90,sm_90a,sm_100f --compress-mode=size -Xfatbin -compress-all &
unit 3 plain.o sm_80,compute_86,compute_80,compute_100a --compress-mode=none &
for n in 1 2 3; do unit $n rdc$n.o sm_80,sm_90,compute_80 -rdc=true & done
wait

# Every method is read: a cubin comes out as an ELF file, and PTX as text.
same "$(listed lz4.o)" "0=compute_80 0=sm_80 0=sm_90 0=sm_90a"
same "$(listed zstd.o)" "0=sm_100f 0=sm_86 0=sm_90 0=sm_90a"
same "$(listed plain.o)" "0=compute_100a 0=compute_80 0=compute_86 0=sm_80"
rocm-ck pack -o all.kpack lz4.o zstd.o plain.o rdc1.o >/dev/null
rocm-ck extract all.kpack -o code >/dev/null
for entry in sm_90a/lz4 sm_100f/zstd sm_80/plain sm_90/rdc1; do
    expect 0 'NVIDIA CUDA' readelf -h "code/$entry#0.co"
done
ptxas -arch=sm_80 'code/compute_80/lz4#0.co' -o assembled
nvcc -x cu -fatbin --expt-relaxed-constexpr -DUNIT=1 -gencode 'arch=compute_80,code=[sm_80,sm_86]' \
    "$formats/program/unit.cu.in" -o loose.fatbin
rocm-ck prune loose.fatbin -o small.fatbin --keep sm_89 >/dev/null
expect 0 '^TARGET[^_]*sm_86 +[0-9]+ +small$' rocm-ck ls small.fatbin

# runs_alike DIRECTORY [ENVIRONMENT...]: on a GPU, it prints what the fat program did.
runs_alike() { [[ -z $on_gpu ]] || prints "$wanted" env LD_LIBRARY_PATH="$1:$LD_LIBRARY_PATH" "${@:2}" "$1/program"; }

# check FILE: it is fat/program, or a library of that.
check() {
    local form
    rm -rf pruned split linked
    if [[ -n $on_gpu ]]; then
        wanted=$(LD_LIBRARY_PATH=fat:$LD_LIBRARY_PATH fat/program)
        echo "$wanted"
        [[ $wanted == *right*right*right* ]] || fail "the fat program is wrong"
    fi
    rocm-ck prune "fat/$1" -o "pruned/$1" --keep sm_90 >/dev/null
    rocm-ck split "fat/$1" -o split >/dev/null
    rocm-ck split "fat/$1" -o linked --link-shim >/dev/null
    for form in pruned split linked; do
        (($(size_of "$form/$1") < $(size_of "fat/$1"))) || fail "$form is no smaller"
        is_sound "$form/$1"
        [[ $1 == program ]] || cp fat/program $form/
    done
    runs_alike pruned
    runs_alike pruned CUDA_MODULE_LOADING=EAGER
    runs_alike split "LD_PRELOAD=$shim"
    runs_alike linked
    runs_alike linked CUDA_MODULE_LOADING=EAGER
    runs_alike linked ROCM_CK_SHIM_TARGETS=sm_80,sm_90
    strip "linked/$1"
    runs_alike linked
}

LD_LIBRARY_PATH+=:$(dirname "$(realpath "$(command -v nvcc)")")/../lib64
for runtime in static shared; do
    echo "$runtime runtime"
    rm -rf fat
    mkdir fat
    nvcc -arch=sm_80 -cudart $runtime -o fat/program main.o lz4.o zstd.o plain.o
    check program
    same "$(listed pruned/program)" "1=sm_90a 2=sm_90a 3=compute_86"

    # Relocatable device code, in a library.
    nvcc -arch=sm_90 -cudart $runtime -shared -o fat/libunits.so rdc{1,2,3}.o
    g++ -o fat/program main.o -Lfat -lunits -Wl,--allow-shlib-undefined
    check libunits.so
    same "$(listed pruned/libunits.so)" "0=sm_90 1=sm_90 2=sm_90 3=sm_90"
done

# A pruned archive can still be device-linked, for the GPU that was kept.
ar rcs libunits.a rdc{1,2,3}.o
rocm-ck prune libunits.a -o libsmall.a --keep sm_90 >/dev/null
same "$(listed libsmall.a)" "0=sm_90 1=sm_90 2=sm_90"
mkdir archived
nvcc -arch=sm_90 -o archived/program main.o libsmall.a
runs_alike archived
[[ -n $on_gpu ]] || exit 0

# Linked code for another GPU only: the driver links the units' PTX itself.
nvcc -arch=sm_80 -o fat/program main.o rdc{1,2,3}.o
check program

# Without its part, a unit falls back to PTX, or else gets CUDA's ordinary error.
nvcc -arch=sm_80 -o fat/program main.o lz4.o zstd.o plain.o
rocm-ck split fat/program -o lacking --link-shim >/dev/null
rm lacking/.kpack/program_sm_90.kpack
expect 1 'program_sm_90.kpack is missing.*built for 800, right.*unit 2: cudaErrorNoKernelImageForDevice.*built for 860, right' lacking/program
echo "$output"
# A unit that never had code for this GPU fails as it did, and the others still run.
unit 2 foreign.o sm_80
nvcc -arch=sm_80 -o fat/program main.o lz4.o foreign.o plain.o
rocm-ck prune fat/program -o pruned/program --keep sm_90 >/dev/null
for loading in LAZY EAGER; do
    export CUDA_MODULE_LOADING=$loading
    same "$(pruned/program || true)" "$(fat/program || true)"
done
