#!/usr/bin/env bash
# Debug information is set aside, and comes back byte for byte from its own build's file only.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

# build DIRECTORY [FLAG...]
build() {
    for target in gfx942 gfx1100; do
        mkdir -p "$1/$target"
        compile_kernel $target "$SOURCE/tests/bench/small_kernel.hip" "$1/$target/k.co" -g "${@:2}"
    done
    compile_kernel gfx942 "$SOURCE/tests/bench/small_kernel.hip" "$1/gfx942/no-debug.co"
    mkdir "$1/sm_90"
    cp "$SOURCE/tests/fixtures/kernels.ptx" "$1/sm_90/text.co"
}
build one
build other-code -DINDEX=1
build other-debug "-fdebug-prefix-map=$SOURCE=/elsewhere"

for form in --compact --level=3; do
    rm -rf whole bare stripped
    expect 0 'one.kpack: 4 entries.*one.debug: 4 entries' rocm-ck pack $form -o one.kpack --debug-pack one.debug one/*/*
    expect 0 'ok, 4 entries.*ok, 4 entries' rocm-ck verify one.kpack one.debug
    expect 0 '4 entries' rocm-ck extract one.kpack --debug-pack one.debug -o whole
    cmp whole/gfx942/k.co one/gfx942/k.co
    cmp whole/gfx1100/k.co one/gfx1100/k.co
    cmp whole/gfx942/no-debug.co one/gfx942/no-debug.co
    cmp whole/*/text.co one/sm_90/text.co

    # What stays is what --strip-debug keeps, and with both options nothing is lost either.
    expect 0 '' rocm-ck pack $form -o s.kpack --strip-debug one/*/*
    expect 0 '' rocm-ck extract s.kpack -o stripped
    expect 0 '' rocm-ck extract one.kpack -o bare
    diff -r bare stripped
    expect 1 '' grep -q debug_info <(llvm-readelf-22 -S bare/gfx942/k.co)
    expect 0 '' rocm-ck pack $form -o both.kpack --strip-debug --debug-pack both.debug one/*/*
    cmp both.debug one.debug

    for other in other-code other-debug; do
        expect 0 '' rocm-ck pack $form -o $other.kpack --debug-pack $other.debug $other/*/*
    done
    refuses 'other-code.debug belongs to another build.*the code differs' \
        rocm-ck extract one.kpack --debug-pack other-code.debug -o wrong
    refuses 'another build.*the debug information differs' \
        rocm-ck extract one.kpack --debug-pack other-debug.debug -o wrong
done

expect 0 '' rocm-ck pack -o part.kpack --debug-pack part.debug one/gfx942/*
refuses 'another build.*no record' rocm-ck extract one.kpack --debug-pack part.debug -o wrong
refuses 's.kpack is not a debug pack' rocm-ck extract one.kpack --debug-pack s.kpack -o wrong
refuses 'one.debug is a debug pack' rocm-ck extract one.debug -o wrong
refuses 'absent: No such file' rocm-ck extract one.kpack --debug-pack absent -o wrong
cp one.debug damaged.debug
printf 'damage' | dd of=damaged.debug bs=1 seek=200 conv=notrunc status=none
refuses 'damaged.debug is damaged' rocm-ck extract one.kpack --debug-pack damaged.debug -o wrong
[[ ! -e wrong ]] || fail "extract left output behind"

# A merged tree's entries are filed under another build's name, and the code still tells.
for name in 0123456789abcdef fedcba9876543210; do
    mkdir -p "in-$name/$name"
    cp one/gfx942/k.co "in-$name/$name/"
    expect 0 '' rocm-ck pack -o $name.kpack --debug-pack $name.debug "in-$name"
done
expect 0 '1 entry' rocm-ck extract 0123456789abcdef.kpack --debug-pack fedcba9876543210.debug -o merged
cmp merged/gfx942/0123456789abcdef/k.co one/gfx942/k.co

# Neither file replaces an input or the other, and neither appears without the other.
cp one.kpack before
refuses 'cannot both be' rocm-ck pack -o one.kpack --debug-pack ./one.kpack one/gfx942
refuses 'would replace the input' rocm-ck pack -o one.kpack --debug-pack one/gfx942/k.co one/gfx942
refuses 'cannot create nowhere/d' rocm-ck pack -o one.kpack --debug-pack nowhere/d one/gfx942
expect 2 'is empty' rocm-ck pack -o one.kpack --debug-pack '' one/gfx942
(ulimit -f 1 && refuses 'cannot write one' rocm-ck pack --compact -o one.kpack --debug-pack one.debug one/gfx942)
cmp one.kpack before
same "$(find . -name '.rocm-ck-*')" ""
