# shellcheck shell=bash
# A split CUDA binary hands its runtime the code that the fat one did.
# shellcheck source=common.sh
source "$SOURCE/tests/formats/common.sh"
stand_in_cuda
main=$objects/main.o

# nvidia_gpus PCI_ID...: describes a machine as its driver would.
nvidia_gpus() {
    local minor=0 id
    gpus
    touch "$ROCM_CK_SYSROOT/dev/nvidiactl"
    for id; do
        mkdir -p "$ROCM_CK_SYSROOT"/{proc/driver/nvidia/gpus,sys/bus/pci/devices}/$minor
        echo "Device Minor: $minor" >"$ROCM_CK_SYSROOT/proc/driver/nvidia/gpus/$minor/information"
        echo "$id" >"$ROCM_CK_SYSROOT/sys/bus/pci/devices/$minor/device"
        touch "$ROCM_CK_SYSROOT/dev/nvidia$((minor++))"
    done
}
h100=0x2330 a100=0x20b0 rtx4090=0x2684 turing=0x1eb8
nvidia_gpus $h100
export STAND_IN_GPU=sm_90a,sm_90,compute_86,compute_80,

for pic in -fPIC -fno-pic; do
    cuda_unit 1 one$pic.o "sm_80:lz4 sm_86 sm_90:zstd compute_80:zstd" $pic
    cuda_unit 2 two$pic.o "sm_80 sm_89 sm_90 sm_90a" $pic
    cuda_unit 3 three$pic.o "sm_80 compute_80 compute_86" $pic
done
units=({one,two,three}-fPIC.o)
link libunits.so -shared "${units[@]}" cudart.o
link user "$main" -lunits
wanted=$(./user)
[[ $wanted == "ran sm_90 "*"ran sm_90a "*"ran compute_86 "* ]] || fail "$wanted"

run() { if [[ $2 == *.so ]]; then LD_LIBRARY_PATH=$1:$LD_LIBRARY_PATH ./user; else "$1/$2"; fi; }

# check NAME LINK_ARGUMENT...
check() {
    local form
    echo "$*"
    rm -rf fat split linked pruned
    mkdir fat
    link "fat/$1" "${@:2}"
    rocm-ck split "fat/$1" -o split >/dev/null
    rocm-ck split "fat/$1" -o linked --link-shim >/dev/null
    rocm-ck prune "fat/$1" -o "pruned/$1" --keep "${keep:-sm_90}" >/dev/null
    for form in split linked pruned; do
        binaries layout "$form/$1"
        is_sound "$form/$1"
        (($(size_of "$form/$1") < $(size_of "fat/$1"))) || fail "$form is no smaller"
    done
    for tool in true strip "patchelf --set-rpath /a/long/path/that/makes/the/string/table/move"; do
        # patchelf 0.14 mishandles a program at a fixed address whose string table has moved.
        [[ $tool == patchelf* && $1 == fixed ]] || $tool "linked/$1"
        prints "$wanted" run linked "$1"
    done
    prints "$wanted" preloaded run split "$1"
    prints "$wanted" run pruned "$1"
}
for linker in bfd lld gold; do
    check pie -fuse-ld=$linker -pie "$main" "${units[@]}" cudart.o
    check libunits.so -fuse-ld=$linker -shared "${units[@]}" -lcudart
    # Here the wrappers are read-only.
    check fixed -fuse-ld=$linker -no-pie "$main" {one,two,three}-fno-pic.o cudart.o
done
check libunits.so -shared -Wl,-z,pack-relative-relocs,-z,now,-z,noseparate-code "${units[@]}" cudart.o

# Both vendors, and relocatable code in a section of its own, whose wrapper nvcc reads early.
cat >prelinked.c <<'C'
__asm__(".section __nv_relfatbin,\"a\"; .balign 8; code: .incbin \"three-fPIC.o.fatbin\"; .text");
extern const char code[] __attribute__((visibility("hidden")));
struct Wrapper { int magic, version; const char* data; void* more; } copy,
    wrapper __attribute__((section(".nvFatBinSegment"))) = {0x466243B1, 2, code, &copy};
void *__cudaRegisterFatBinary(void*), __cudaRegisterFunction(void*, void*);
int cudaLaunchKernel(void*);
__attribute__((constructor(101))) static void start(void) {
    copy = wrapper;
    __cudaRegisterFunction(__cudaRegisterFatBinary(&copy), wrapper.more);
}
int unit3(void) { return cudaLaunchKernel(&copy); }
C
c_compiler -fPIC -c prelinked.c
both=("$main" "$objects/plain1.o" two-fPIC.o prelinked.o cudart.o "$stand_in/libamdhip64.so.6")
link mixed "${both[@]}"
check_mixed() {
    local wanted
    wanted=$(./mixed)
    [[ $wanted == *gfx1100*sm_90a*compute_86* ]] || fail "$wanted"
    for linker in bfd lld; do keep=sm_90,gfx1100 check mixed -fuse-ld=$linker "${both[@]}"; done
    same "$(listed pruned/mixed)" "0=gfx1100 1=sm_90a 2=compute_86"
    keeps mixed sm_89 "1=sm_89 2=sm_80"
}
STAND_IN_GPU=${STAND_IN_GPU}gfx1100, ROCM_CK_SHIM_TARGETS=gfx1100,sm_90 check_mixed

link program "$main" "${units[@]}" cudart.o
rocm-ck split program -o all --link-shim >/dev/null
same "$(cd all/.kpack && echo *)" "$(echo program_{ptx,sm_80,sm_86,sm_89,sm_90}.kpack)"
# only PART...: `some` has these parts.
only() {
    local part
    rm -rf some
    mkdir -p some/.kpack
    cp all/program some/
    for part; do cp "all/.kpack/program_$part.kpack" some/.kpack/; done
}
# like_fat TARGETS: on a GPU that accepts those.
like_fat() { STAND_IN_GPU=$1 prints "$(STAND_IN_GPU=$1 ./program)" some/program; }

only sm_90 ptx
prints "$wanted" some/program
only sm_80 sm_86 sm_89
nvidia_gpus $rtx4090
like_fat sm_89,sm_86,sm_80,
only sm_80 sm_90 ptx
nvidia_gpus $a100 $h100
like_fat sm_80,
like_fat "$STAND_IN_GPU"
# A GPU that is not known, as under WSL, gets whatever is installed.
nvidia_gpus 0xffff
like_fat sm_80,
gpus
touch "$ROCM_CK_SYSROOT/dev/dxg"
like_fat "$STAND_IN_GPU"
nvidia_gpus $h100
STAND_IN_GPU=compute_86,compute_80, CUDA_FORCE_PTX_JIT=1 expect 1 \
    '^ran compute_80 [^ ]*.error 209.ran compute_86' some/program

# What is missing is named once. PTX stands in, or else the program gets CUDA's own error.
only ptx
expect 1 "^rocm_ck: [^ ]*/program has no code for sm_90: [^ ]*/program_sm_90.kpack is missing.ran compute_80 [^ ]*.error 209.ran compute_86" some/program
CUDA_VISIBLE_DEVICES='' expect 1 '^ran compute_80' some/program
only sm_80
nvidia_gpus $rtx4090
STAND_IN_GPU=sm_89,sm_86,sm_80, expect 0 '^rocm_ck: [^ ]* falls back .* on sm_89: [^ ]*_sm_86.kpack is missing; [^ ]*_sm_89.kpack is missing(.ran sm_80 [0-9a-f]*){3}' some/program
nvidia_gpus $turing
expect 3 'has no code for sm_75: it was built for .*sm_80' some/program
nvidia_gpus
expect 3 '^(error 209.){3}unwound$' some/program
nvidia_gpus $h100
rocm-ck split program -o unlinked >/dev/null
expect 3 '^(error 209.){3}unwound$' unlinked/program

only sm_90 ptx
printf X | dd of=some/.kpack/program_sm_90.kpack bs=1 seek=1000 conv=notrunc status=none
expect 0 'program_sm_90.kpack: it is damaged.*ran compute_80' some/program
mkdir other
cuda_unit 2 changed.o "sm_80 sm_89 sm_90 sm_90a:lz4" -fPIC
link other/program "$main" one-fPIC.o changed.o three-fPIC.o cudart.o
rocm-ck split other/program -o other/out >/dev/null
cp other/out/.kpack/program_sm_90.kpack some/.kpack/
expect 1 'program_sm_90.kpack belongs to another build.*error 209' some/program

for option in --level=3 --compact; do
    rocm-ck split program -o compressed --link-shim $option >/dev/null
    (($(size_of compressed/.kpack/program_sm_90.kpack) < $(size_of all/.kpack/program_sm_90.kpack))) ||
        fail "$option does not compress"
    prints "$wanted" compressed/program
done

# Code that is not used takes no memory, and the driver is not opened.
cuda_unit 1 large.o sm_90:plain:40000 -fPIC
link large "$main" large.o two-fPIC.o three-fPIC.o cudart.o
rocm-ck split large -o lazy --link-shim >/dev/null
STAND_IN_GPU=sm_90a, LD_DEBUG=files ROCM_CK_LOG=debug expect 2 'supplying [^ ]*#0 for sm_90' \
    /usr/bin/time -qf %M -o peak lazy/large
[[ $output != *libcuda.so* && $output != *libnvidia* ]] || fail "the driver was opened"
(($(cat peak) < 20000)) || fail "loading took $(cat peak) KiB"

link static -static "$main" "${units[@]}" cudart.o
refuses 'linked statically' rocm-ck split static -o none
refuses 'no room for another program header' rocm-ck prune static -o none --keep sm_90

# refused REGEX LINK_ARGUMENT...: it can be pruned, but not split.
refused() {
    link odd "${@:2}"
    refuses "$1.*: use prune" rocm-ck split odd -o none
    rocm-ck prune odd -o kept --keep sm_90 >/dev/null
}
refused 'cannot supply its CUDA code in time' -shared -Wl,-init,unit1 "${units[@]}" cudart.o
refused 'cannot supply its CUDA code in time' -shared -nostartfiles "${units[@]}" cudart.o -Wl,--defsym=__dso_handle=0
sed -i 's/code: /.globl shown; shown: code: /' prelinked.c
c_compiler -fPIC -c prelinked.c
refused 'exports its CUDA code as shown' -shared prelinked.o cudart.o
