# shellcheck shell=bash
# What cannot be split safely gets one line, and leaves nothing behind.
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"

# refused REGEX INPUT [OPTION...]
refused() {
    refuses "$1" rocm-ck split "${@:2}" -o new/out
    [[ ! -e new ]] || fail "something was left: $(find new)"
}

# damaged REGEX SECTION OFFSET HEX
damaged() {
    cp fixed damaged
    binaries patch damaged "${@:2}"
    refused "^[^:]*: damaged: .*$1" damaged
    refuses "$1" rocm-ck prune damaged -o pruned --keep gfx1100
}

cp "$objects/program" .
link_with_hip fixed -no-pie "$objects"/{main,plain1,compressed2,plain3}.o
echo text >text
refused 'cannot open absent' absent
refused 'not an ELF file' text
refused 'not a fat binary' "$stand_in/libamdhip64.so.6"
refused 'link it first' "$objects/plain1.o"
head -c 100000 program >short
refused 'cut short' short
cat program text >signed
refused '5 bytes follow its last section' signed
refused "must not contain ':'" program --name a:b
damaged 'neither a bundle nor padding' .hip_fatbin 0 41
damaged 'lies beyond its end' .hip_fatbin 44 ff
damaged 'unknown magic number or version' .hipFatBinSegment 4 02
damaged 'wrapper 1 does not point to one of its bundles' .hipFatBinSegment 32 01
damaged 'no wrapper points to bundle 0' .hipFatBinSegment 0 "$(printf '00%.0s' {1..24})"
cp program riscv
printf '\363' | dd of=riscv bs=1 seek=18 conv=notrunc status=none
refused 'not x86-64 or aarch64' riscv
link_with_hip android -shared -fuse-ld=lld -Wl,--pack-dyn-relocs=android "$objects/plain1.o"
refused 'no relocation of a known kind' android
echo '.section .hip_fatbin,"a"; inside: .byte 0; .data; .quad inside' >pointer.s
link_with_hip pointed -shared -Wl,-z,noexecstack "$objects/plain1.o" pointer.s
refused 'something other than a wrapper refers' pointed
echo 'void __hipRegisterFatBinary(void) {}' >own.c
"$CLANG" -fPIC -x c -c own.c
link_with_hip own -shared "$objects/plain1.o" own.o
refused 'does not import __hipRegisterFatBinary' own --link-shim

mkdir tree
cp text tree/
cp program signed tree/
refused 'tree/signed: 5 bytes follow' tree
rm tree/signed
refuses 'within each other' rocm-ck split tree -o tree/out
refuses 'within each other' rocm-ck split tree -o .
refuses 'would replace the input' rocm-ck split program -o .
refuses 'cannot write into text' rocm-ck split program -o text
mkdir -p blocked/text
refuses 'blocked/text is in the way' rocm-ck split tree -o blocked
same "$(ls -A blocked)" text
cmp program "$objects/program"

# A disk that fills up leaves the earlier result as it was.
rocm-ck split program -o out >/dev/null
refused 'already split' out/program
cp -a out earlier
limited() (ulimit -f "$1" && "${@:2}")
refuses 'File too large' limited 8 rocm-ck split program -o out --level 1
refuses 'File too large' limited $(($(size_of out/program) / 1024 + 1)) rocm-ck split program -o out --level 1
diff -r earlier out
