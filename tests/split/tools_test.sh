# shellcheck shell=bash
# Split and pruned binaries survive what packagers do to them, and the other way round.
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"
gpus 110000
export STAND_IN_GPU=gfx1100,
link_with_hip user "$objects/main.o" "$objects/libunits.so"
wanted=$("$objects/program")

run() {
    if [[ $1 == *.so ]]; then LD_LIBRARY_PATH=${1%/*}:$LD_LIBRARY_PATH ./user; else "$1"; fi
}
set_rpath() { patchelf --set-rpath "/$(printf 'long%.0s' {1..100})" "$1"; }
add_needed() { patchelf --add-needed libm.so.6 "$1"; }
split_debug() {
    objcopy --only-keep-debug "$1" debug
    objcopy --strip-debug --add-gnu-debuglink=debug "$1"
}
strip_and_patch() { strip "$1" && set_rpath "$1"; }

mkdir fat
for linker in bfd lld; do
    for kind in -shared -pie -no-pie; do
        name=program
        inputs=("$objects"/plain{1,2,3}.o)
        if [[ $kind == -shared ]]; then name=libunits.so; else inputs+=("$objects/main.o"); fi
        link_with_hip fat/$name -fuse-ld=$linker $kind "${inputs[@]}"
        rm -rf out
        rocm-ck split fat/$name -o out/split --level 1 >/dev/null
        rocm-ck split fat/$name -o out/linked --level 1 --link-shim >/dev/null
        rocm-ck prune fat/$name -o out/pruned/$name --keep gfx1100 >/dev/null
        for tool in strip llvm-strip-22 split_debug set_rpath add_needed strip_and_patch; do
            echo "$linker $kind $tool"
            rm -rf copy
            cp -a out copy
            for form in split linked pruned; do
                prints "" $tool copy/$form/$name
                (($(size_of copy/$form/$name) < $(size_of fat/$name))) || fail "$form grew back"
            done
            prints "$wanted" preloaded run copy/split/$name
            prints "$wanted" run copy/linked/$name
            prints "$wanted" run copy/pruned/$name
        done
        if [[ $kind != -shared ]]; then
            prints "" dwz out/linked/$name
            prints "$wanted" run out/linked/$name
        fi

        echo "$linker $kind patched first"
        set_rpath fat/$name
        rocm-ck prune fat/$name -o copy/pruned/$name --keep gfx1100 >/dev/null
        rocm-ck split copy/pruned/$name -o again --link-shim >/dev/null
        prints "$wanted" run again/$name
    done
done
