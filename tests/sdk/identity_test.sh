# shellcheck shell=bash
# A host file runs its own code or none.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"

for build in 1 2; do
    fat fat$build/app $build gfx942,gfx1100 gfx942,gfx1100
    fat fat$build/libapp.so $build gfx942,gfx1100
    rocm-ck split fat$build -o thin$build --name app >/dev/null
done
pack=.kpack/app_gfx942.kpack
expect 0 'ok: thin2/app has its code for gfx942' env ROCM_CK_SHIM_TARGETS=gfx942 rocm-ck doctor thin2
expect 1 'no code for gfx906: it was built for gfx1100, gfx942' env ROCM_CK_SHIM_TARGETS=gfx906 rocm-ck doctor thin2
expect 0 'gfx1100 +16384 +[0-9a-f]{16}/app#1' rocm-ck ls thin2/app

refuses_other_build() {
    for loading in lazy eager; do
        ROCM_CK_SHIM_LOADING=$loading expect 2 "/mixed/$pack belongs to another build than [^ ]*/mixed/app" on gfx942 mixed/app
        [[ $output != *ran\ gfx* ]] || fail "$output"
    done
    prints "$(on gfx1100 fat2/app)" on gfx1100 mixed/app
    expect 1 "mixed/$pack belongs to another build than mixed/app" rocm-ck verify mixed
    expect 1 'problem: .*another build' env ROCM_CK_SHIM_TARGETS=gfx942 rocm-ck doctor mixed/app
    expect 1 'error 5 for .*gfx942' binaries objects fat2/app mixed/app "$1"
}
cp -a thin2 mixed
cp thin1/$pack mixed/$pack
refuses_other_build "$kpack"

# The right names do not make it the right code.
name=$(rocm-ck ls --json thin2/app | jq -r .name)
mkdir -p "forged/${name%/*}"
samples bundle "forged/$name#0.co" other gfx942
rocm-ck pack forged -o mixed/$pack >/dev/null
refuses_other_build "$BUILD/lib/rocm_ck/compat/librocm_kpack.so.0"

rm mixed/$pack
expect 1 "app_gfx942.kpack is missing. Fix: install the part for gfx942" env ROCM_CK_SHIM_TARGETS=gfx942 rocm-ck doctor mixed
rm -r mixed/.kpack
expect 1 'mixed/app has none of its packs' rocm-ck verify mixed
cp -a thin2/.kpack mixed/
printf damage | dd of=mixed/$pack bs=1 seek=200 conv=notrunc status=none
expect 1 "mixed/$pack" rocm-ck verify mixed

# A new host with the same device code takes the old packs.
fat rebuilt/app 2 gfx942,gfx1100 gfx942,gfx1100
strip rebuilt/app
rocm-ck split rebuilt -o host-only --name app >/dev/null
cp thin2/.kpack/* host-only/.kpack/
prints "$(on gfx942 fat2/app)" on gfx942 host-only/app

# The first release wrote markers with no record of the code. Such files still run.
mkdir -p old/.kpack
cp thin1/app old/
binaries patch old/app .rocm_kpack_ref 0 "$(/usr/bin/python3 -c 'import msgpack
print(msgpack.packb({"kpack_search_paths": [".kpack/app_@GFXARCH@.kpack"], "kernel_name": "app",
                     "rocm_ck_processors": "gfx1100,gfx942"}).hex())')"
rocm-ck prune fat1/app -o pruned/app --keep gfx942 >/dev/null
rocm-ck pack pruned/app -o old/$pack >/dev/null
prints "$(on gfx942 fat1/app)" on gfx942 old/app
expect 0 'ok, 1 split file and 1 pack; not installed: gfx1100' rocm-ck verify old
expect 1 'app_gfx1100.kpack is missing' env ROCM_CK_SHIM_TARGETS=gfx1100 rocm-ck doctor old
refuses 'split it again' rocm-ck merge old thin1 -o never

# An upgrade under a running process: the loaded library keeps its code, and the new one gets its own.
cat >upgrade.py <<'PYTHON'
import ctypes, os, subprocess, sys
old = ctypes.CDLL(os.path.abspath("live/libapp.so"))
subprocess.run(sys.argv[1], shell=True, check=True)
os.symlink("libapp.so", "live/new.so")
old.run()
if len(sys.argv) > 2:
    ctypes.CDLL(os.path.abspath("live/new.so")).run()
PYTHON
run_library='import ctypes, sys; ctypes.CDLL(sys.argv[1]).run()'
wanted=$(for build in 1 2; do on gfx942 /usr/bin/python3 -c "$run_library" fat$build/libapp.so; done)
cp -a thin1 live
prints "$wanted" on gfx942 /usr/bin/python3 upgrade.py 'rocm-ck split fat2 -o live --name app >/dev/null' both
rm -r live
cp -a thin1 live
expect 0 'belongs to another build' on gfx942 /usr/bin/python3 upgrade.py "cat thin2/$pack >live/$pack"
[[ $output != *ran\ gfx* ]] || fail "$output"

# Debug information that was set aside comes back, and the rest runs.
compile_unit 1 unit.o -g --offload-arch=gfx1100
link_with_hip libdebug.so -shared unit.o
rocm-ck split libdebug.so -o aside --debug-pack debug.kdebug >/dev/null
rocm-ck split libdebug.so -o whole >/dev/null
rocm-ck verify aside
(($(size_of aside/.kpack/*) < $(size_of whole/.kpack/*))) || fail "nothing was set aside"
rocm-ck extract aside/.kpack/* --debug-pack debug.kdebug -o restored >/dev/null
rocm-ck extract whole/.kpack/* -o original >/dev/null
cmp restored/gfx1100/*/* original/gfx1100/*/*
