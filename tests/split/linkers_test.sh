# shellcheck shell=bash
# However a binary was linked, it gives HIP the same code after split and prune.
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"
gpus 90010
export STAND_IN_GPU=gfx90a:xnack-,
link_with_hip user "$objects/main.o" "$objects/libunits.so"

# run DIRECTORY NAME
run() {
    if [[ $2 == *.so ]]; then LD_LIBRARY_PATH=$1:$LD_LIBRARY_PATH ./user; else "$1/$2"; fi
}

# check NAME OBJECTS LINK_ARGUMENT...
check() {
    local name=$1 wanted form
    echo "$*"
    rm -rf fat split linked pruned
    mkdir fat
    link_with_hip "fat/$name" "${@:3}"
    wanted=$(run fat "$name")
    rocm-ck split "fat/$name" -o split --level 1 >/dev/null
    rocm-ck split "fat/$name" -o linked --level 1 "--link-shim${shim_path:+=$shim_path}" >/dev/null
    rocm-ck prune "fat/$name" -o "pruned/$name" --keep gfx90a:xnack- >/dev/null
    objects_come_back "$2" "fat/$name" "split/$name"
    prints "$wanted" preloaded run split "$name"
    prints "$wanted" run linked "$name"
    prints "$wanted" run pruned "$name"
    for form in split linked pruned; do
        binaries layout "$form/$name"
        same "$(readelf -aW "$form/$name" 2>&1 >/dev/null)" ""
        same "$(readelf -n "$form/$name")" "$(readelf -n "fat/$name")"
        [[ $* == *page-size* || $* == *tiny* ]] ||
            (($(size_of "$form/$name") < $(size_of "fat/$name"))) || fail "$form is no smaller"
    done
}

plain=("$objects"/plain{1,2,3}.o)
main=$objects/main.o
for linker in bfd lld; do
    with=-fuse-ld=$linker
    check pie 9 $with -pie "$main" "${plain[@]}"
    check fixed 9 $with -no-pie "$main" "${plain[@]}"
    check libunits.so 9 $with -shared "${plain[@]}"
    check packed 9 $with -pie -Wl,-z,pack-relative-relocs,-z,now "$main" "${plain[@]}"
    expect 0 RELR readelf -d fat/packed
    check libunits.so 9 $with -shared -Wl,-z,pack-relative-relocs,--hash-style=sysv "${plain[@]}"
    check libunits.so 9 $with -shared -fgpu-rdc --hip-link --no-offload-new-driver -no-hip-rt \
        --offload-arch={gfx90a:xnack+,gfx90a:xnack-,gfx1100} "$objects"/rdc{1,2,3}.o
done
shim_path=$shim check by-path 9 -fuse-ld=lld "$main" "${plain[@]}"
check gold 9 -fuse-ld=gold "$main" "${plain[@]}"
check compressed 9 "$main" "$objects"/compressed{1,2,3}.o
check mixed 9 -fuse-ld=lld "$main" "$objects"/{compressed1,plain2,compressed3}.o
check huge-pages 9 -Wl,-z,max-page-size=0x200000,-z,noseparate-code "$main" "${plain[@]}"

# A bundle too small to make way for the longer string table, which gets a segment of its own.
echo 'int unit2(void) { return 0; } int unit3(void) { return 0; }' >others.c
"$CLANG" -fPIC -x c -c others.c
shim_path=$shim STAND_IN_GPU=gfx90a, check tiny 2 "$main" "$objects/tiny1.o" others.o
same "$(readelf -lW linked/tiny | grep -c LOAD)" $(($(readelf -lW fat/tiny | grep -c LOAD) + 1))

# On Linux 4.18, a PIE's program headers must have an address equal to their offset.
rocm-ck split "$objects/program" -o pie >/dev/null
read -r _ offset address _ < <(readelf -lW pie/program | grep PHDR)
same $((offset)) $((address))
