#!/usr/bin/env bash
# pack, ls, extract and verify on code objects.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
objects=$BUILD/tests/support/plain.objects
listing() { rocm-ck ls --json "$1" | jq -r '[.entries[] | "\(.name) \(.target)"] | join(",")'; }

mkdir -p "in/sub dir" in/.git
cp "$objects/gfx942/first.co" in/a.b.hsaco
cp "$objects/gfx90a_xnack+/second.co" "in/sub dir/é.co"
cp "$objects/gfx10-3-generic/first.co" g.co
echo junk >in/.git/config
expect 0 '3 entries' rocm-ck pack -o p.kpack in/ g.co
same "$(listing p.kpack)" "a.b gfx942,g gfx10-3-generic,sub dir/é gfx90a:xnack+"
expect 0 '3 entries' rocm-ck pack -j 1 -o in/again.kpack g.co in g.co
expect 0 '3 entries' rocm-ck pack -o in/again.kpack in g.co
cmp p.kpack in/again.kpack
rm in/again.kpack
expect 0 'ok, 3 entries' rocm-ck verify p.kpack
expect 0 '3 entries' rocm-ck extract p.kpack -o out
cmp "out/gfx90a:xnack+/sub dir/é.co" "in/sub dir/é.co"

# Bad input: one line, status 1, and nothing written or lost.
cp p.kpack before
echo text >notes.txt
head -c 2000 g.co >cut.co
head -c 900 p.kpack >cut.kpack
mkfifo pipe
mkdir empty
refuses 'notes.txt: it is not a code object' rocm-ck pack -o p.kpack g.co notes.txt
refuses 'cut.co: it is cut short' rocm-ck pack -o p.kpack g.co cut.co
refuses 'without GPU code' rocm-ck pack -o p.kpack "$(type -P bash)"
refuses 'absent.co: No such file' rocm-ck pack -o p.kpack absent.co
refuses 'not a regular file' rocm-ck pack -o p.kpack pipe
refuses 'holds no files' rocm-ck pack -o p.kpack empty
refuses 'would replace the input' rocm-ck pack -o g.co g.co
refuses 'cannot create' rocm-ck pack -o nowhere/p.kpack g.co
cp "$objects/gfx942/second.co" a.b.co
refuses 'a.b.co and in/a.b.hsaco hold different' rocm-ck pack -o p.kpack in a.b.co
(ulimit -f 1 && refuses 'cannot write p.kpack' rocm-ck pack -o p.kpack in)
expect 137 '' strace -o /dev/null -e inject=fsync:signal=KILL rocm-ck pack -o p.kpack in
cmp p.kpack before
same "$(find . -name '.rocm-ck-*')" ""
for file in cut.kpack absent.kpack notes.txt; do
    refuses "$file" rocm-ck verify "$file"
    refuses "$file" rocm-ck ls "$file"
    refuses "$file" rocm-ck extract "$file" -o partial
done
[[ ! -e partial ]] || fail "extract left output behind"
expect 2 'required' rocm-ck pack g.co
expect 2 'level' rocm-ck pack --level 23 -o p.kpack g.co
expect 2 'Usage' rocm-ck
expect 0 'packing.*100%' script -qec 'rocm-ck pack -o p.kpack in' /dev/null

# Stripping drops debug sections, and leaves what is loaded and the symbols.
compile_kernel gfx942 "$SOURCE/tests/support/kernels/first.hip" debug.co -g
expect 0 '' rocm-ck pack --strip-debug -o s.kpack debug.co
expect 0 '' rocm-ck extract s.kpack -o stripped
sections() { llvm-readelf-22 -S "$1" | sed -n 's/^ *\[ *[0-9]*\] \(\.[^ ]*\).*/\1/p'; }
expect 0 debug_info sections debug.co
same "$(sections stripped/gfx942/debug.co)" "$(sections debug.co | grep -v '^\.debug')"
dump() { llvm-readelf-22 -l -n --dyn-syms -x .text -x .rodata "$1" 2>&1 | grep -v '^ *None'; }
same "$(dump stripped/gfx942/debug.co)" "$(dump debug.co)"

# A tuning table travels in the pack, and a broken one is refused by line.
expect 0 '1 entry' rocm-ck pack -o t.kpack g.co "$SOURCE/tests/fixtures/table-1.tuning"
grep -q '1500 64 32 16' t.kpack
printf 'rocm-ck-tuning 1\ngfx942 1\n' >bad.tuning
refuses 'bad.tuning: line 2' rocm-ck pack -o t.kpack g.co bad.tuning
