# shellcheck shell=bash
# Splitting an install tree.
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
gpus 110000
export STAND_IN_GPU=gfx1100,
wanted=$("$objects/program")

mkdir -p sdk/{bin,lib,libexec/deep/er,empty,"share/a b"}
cp "$objects/program" sdk/bin/
ln sdk/bin/program sdk/libexec/deep/er/same
cp "$objects/libunits.so" sdk/lib/libunits.so.1
link_with_hip sdk/bin/user "$objects/main.o" "$objects/libunits.so"
cp "$objects/plain1.o" sdk/lib/
head -c 100 "$objects/program" >sdk/share/cut-short
echo text >"sdk/share/a b/.hidden"
: >sdk/share/nothing
mkfifo sdk/share/pipe
ln -s libunits.so.1 sdk/lib/libunits.so
ln -s lib sdk/lib64
ln -s nowhere sdk/dangling
chmod 4751 sdk/bin/program
chmod 444 sdk/lib/libunits.so.1
chmod 555 "sdk/share/a b"
describe() { (cd "$1" && find . -mindepth 1 -name .kpack -prune -o -printf '%p %y %m %n %l %T@\n' | sort); }
contents() { (cd "$1" && find . -type f -exec sha256sum {} + | sort -k2); }
before=$(describe sdk && contents sdk)

expect 0 'plain1.o keeps its device code.*cut-short is copied as it is' rocm-ck split sdk/ -o out
same "$(describe sdk && contents sdk)" "$before"
same "$(describe out)" "$(describe sdk)"
same "$(ls out/.kpack)" $'sdk_gfx1100.kpack\nsdk_gfx90a.kpack'
for file in bin/user lib/plain1.o share/{cut-short,nothing,"a b/.hidden"}; do
    cmp "sdk/$file" "out/$file"
done
objects_come_back 9 sdk/bin/program out/bin/program
objects_come_back 9 sdk/bin/program out/libexec/deep/er/same
objects_come_back 9 sdk/lib/libunits.so.1 out/lib/libunits.so.1
mv out moved
prints "$wanted" preloaded moved/libexec/deep/er/same
prints "$wanted" preloaded env "LD_LIBRARY_PATH=moved/lib64:$stand_in" moved/bin/user

# The bytes depend on neither the number of threads nor what was there before.
expect 0 "" rocm-ck split sdk -o out -j 1
expect 0 "" rocm-ck split sdk -o out -j 5
same "$(contents out)" "$(contents moved)"

# Binaries share a directory. A pack goes when its binary no longer has that target.
rocm-ck split "$objects/program" -o shared >/dev/null
rocm-ck split "$objects/libunits.so" -o shared --name a >/dev/null
rocm-ck prune "$objects/program" -o program --keep gfx1100 >/dev/null
rocm-ck split program -o shared >/dev/null
same "$(ls shared/.kpack)" $'a_gfx1100.kpack\na_gfx90a.kpack\nprogram_gfx1100.kpack'
refuses 'holds the code of libunits.so' rocm-ck split program -o shared --name a
objects_come_back 9 "$objects/libunits.so" shared/libunits.so

# A tree that is partly split already keeps its packs.
cp "$objects/program" shared/new
refuses 'named like the new packs' rocm-ck split shared -o grown --name a
rocm-ck split shared -o grown >/dev/null
prints "$wanted" preloaded grown/new
prints "$wanted" preloaded grown/program

cp program a:b@c
rocm-ck split a:b@c -o odd >/dev/null
same "$(ls odd/.kpack)" a_b_c_gfx1100.kpack
prints "$wanted" preloaded odd/a:b@c
