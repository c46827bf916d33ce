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
(($# > 0)) || set -- -seed=1 -runs=10000
"$BUILD/tests/split/host_elf_fuzzer" "-artifact_prefix=$BUILD/tests/split/" -timeout=30 "$@" corpus 2>log ||
    fail "$(tail -60 log)"
grep -E "DONE|^Done" log
