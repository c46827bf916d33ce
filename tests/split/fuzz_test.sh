# shellcheck shell=bash
# usage: fuzz_test.sh [LIBFUZZER_OPTION...]    Without options, a short run that is always the same.
# Every output is synced, which takes no time in memory.
[[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"

# Small seeds, so that mutations land in the tables.
cat >seed.s <<'ASSEMBLY'
.section .hip_fatbin,"a"
.p2align 12
.globl __hip_fatbin
__hip_fatbin: .ascii "__CLANG_OFFLOAD_BUNDLE__"
.quad 2, 4096, 8, 7
.ascii "gfx1100"
.quad 4104, SIZE, 6
.ascii "gfx90a"
.org 4104 + SIZE, 1
.section .behind,"a"
.quad 1
.section .hipFatBinSegment,"aw"
.p2align 3
.long 0x48495046, 1
.quad __hip_fatbin, 0
.text
.globl _start
_start: call __hipRegisterFatBinary@PLT
call __hipUnregisterFatBinary@PLT
ASSEMBLY
mkdir corpus
for size in 8 4200; do
    "$CLANG" -c -Wa,-defsym,SIZE=$size seed.s
    for linker in bfd lld; do
        for kind in -shared -no-pie -pie; do
            seed=corpus/$size$linker$kind
            link_with_hip $seed seed.o -nostdlib -fuse-ld=$linker $kind \
                -Wl,-z,noexecstack,-z,noseparate-code,-z,norelro,-z,pack-relative-relocs
            rocm-ck split $seed -o out --link-shim >/dev/null
        done
    done
done

# The same for CUDA beside HIP, and in each other format.
fatbins() { /usr/bin/python3 -B "$SOURCE/tests/formats/fatbins.py" "$@"; }
fatbins make sm_80:lz4:1 sm_86:zstd:1 sm_90a:plain:5 compute_80:plain:0 >corpus/fatbin
cat >cuda.s <<'ASSEMBLY'
.irp section, .nv_fatbin, __nv_relfatbin
.section \section,"a"
.p2align 3
1: .incbin "corpus/fatbin"
.section .nvFatBinSegment,"aw"
.p2align 3
.long 0x466243B1, 1
.quad 1b, 0
.endr
ASSEMBLY
"$CLANG" -c cuda.s -o corpus/cuda.o
link_with_hip corpus/both -shared seed.o corpus/cuda.o -Wl,-z,noexecstack,-z,noseparate-code,-z,norelro
ar rcs corpus/archive seed.o corpus/cuda.o
sed '/call/d; /_start/d; s/"aw"/"dw"/; s/"a"/"dr"/' seed.s >hip.s
sed 's/"aw"/"dw"/; s/"a"/"dr"/' -i cuda.s
for vendor in hip cuda; do
    "$CLANG" --target=x86_64-pc-windows-msvc -c -Wa,-defsym,SIZE=600 $vendor.s -o $vendor.obj
    "$(dirname "$(realpath "$(command -v "$CLANG")")")/lld-link" -dll -noentry -release -debug:symtab -opt:noref $vendor.obj -out:corpus/$vendor.dll
done
for seed in fatbin cuda.o both archive cuda.dll; do rocm-ck prune corpus/$seed -o pruned --keep sm_86 >/dev/null; done
for seed in both hip.dll; do
    rocm-ck split corpus/$seed -o out >/dev/null
    cp out/$seed corpus/split-$seed
done

(($# > 0)) || set -- -seed=1 -runs=20000
"$BUILD/tests/split/host_elf_fuzzer" "-artifact_prefix=$BUILD/tests/split/" -timeout=30 "$@" corpus 2>log ||
    fail "$(tail -60 log)"
grep -E "DONE|^Done" log
