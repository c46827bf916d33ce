# shellcheck shell=bash
# Which code the shim supplies, and what it says when it has none.
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"
link_with_hip program "$objects"/{main,plain1,lacking2,generic3}.o
rocm-ck split program -o out >/dev/null
objects_come_back 6 program out/program

# as_fat STATUS: the split program prints and returns what the fat one does.
as_fat() {
    expect "$1" "" ./program
    local wanted=$output
    expect "$1" "" preloaded out/program
    same "$output" "$wanted"
}

# Every wrapper yields its own bytes, and a unit that lacks the target reports no code.
gpus 90010 110000 110001
STAND_IN_GPU=gfx1100,gfx11-generic, as_fat 0
STAND_IN_GPU=gfx90a:xnack+, as_fat 2
[[ $output == 'ran gfx90a:xnack+'*'unit 1: error 0'*'unit 2: error 209'* ]] || fail "$output"
STAND_IN_GPU=gfx90a:xnack-, as_fat 2
STAND_IN_GPU=gfx1101,gfx11-generic, as_fat 2
[[ $output == *'ran gfx11-generic'* ]] || fail "$output"

export STAND_IN_GPU=gfx1100,
gpus 110000
expect 3 'error 209' out/program
expect 0 'supplying program#2 for gfx1100' preloaded env ROCM_CK_LOG=debug out/program
[[ $output != *gfx90a* && $output != *generic* ]] || fail "it read more than it needs: $output"
wanted=$(./program)
prints "$wanted" preloaded ./program
ln -s out/program link
prints "$wanted" preloaded ./link
gpus
expect 3 '^unit 1: error 209' preloaded out/program
ROCM_CK_SHIM_TARGETS=gfx1100 as_fat 0
expect 3 "'mi300' is not a valid target" preloaded env ROCM_CK_SHIM_TARGETS=mi300 out/program
gpus 110002
HSA_OVERRIDE_GFX_VERSION=11.0.0 as_fat 0

gpus 110000
rocm-ck split program -o compact --compact >/dev/null
prints "$wanted" preloaded compact/program
# shellcheck disable=SC2016 # the loader expands it
rocm-ck split program -o by-path '--link-shim=$ORIGIN/shim.so' >/dev/null
cp "$shim" by-path/shim.so
prints "$wanted" env "LD_LIBRARY_PATH=$stand_in" by-path/program
prints "$wanted" preloaded by-path/program

# A missing or damaged pack is named once, and the program gets HIP's error.
rocm-ck split "$objects/program" -o broken >/dev/null
pack=$(realpath broken/.kpack/program_gfx1100.kpack)
printf damage | dd of="$pack" bs=1 seek=200 conv=notrunc status=none
expect 1 "$pack.*program#0.*unit 1: error 209.*unit 2: error 0" preloaded broken/program
truncate -s 100 "$pack"
expect 3 "no code for gfx1100: [^;]*program_gfx1100.kpack[^;]*;.*error 209" preloaded broken/program
rm "$pack"
expect 3 "no code for gfx1100: $pack is missing.*error 209" preloaded broken/program
same "$(grep -c rocm_ck: <<<"$output")" 1

# Another GPU's pack does not excuse that. A GPU that never had code is named only if it is alone.
gpus 90010 110000
STAND_IN_GPU=gfx90a:xnack-, expect 0 "$pack is missing" preloaded broken/program
gpus 100306
STAND_IN_GPU=gfx1036, expect 3 "program_gfx1036.kpack is missing" preloaded out/program
gpus 100306 110000
as_fat 0

# Loaded privately, as Python does, HIP is out of the preloaded library's sight.
rocm-ck split "$objects/libunits.so" -o library >/dev/null
rocm-ck split "$objects/libunits.so" -o linked --link-shim >/dev/null
load_twice='import ctypes, _ctypes, sys
for _ in range(2):
    library = ctypes.CDLL(sys.argv[1])
    assert library.unit2() == 0
    _ctypes.dlclose(library._handle)'
wanted=$(/usr/bin/python3 -c "$load_twice" "$objects/libunits.so")
prints "$wanted" preloaded /usr/bin/python3 -c "$load_twice" library/libunits.so
prints "$wanted" /usr/bin/python3 -c "$load_twice" linked/libunits.so

# What split does not understand is kept, and SPIR-V serves a GPU that has no pack.
link_with_hip program "$objects"/{main,foreign1,plain2,plain3}.o
rocm-ck split program -o out >/dev/null
expect 0 'sycl-riscv64-unknown-elf--rv64 +8192 +[0-9a-f]+/program#0' rocm-ck ls out/.kpack/program_other.kpack
gpus 120001
STAND_IN_GPU=gfx1201,amdgcnspirv, expect 2 'ran amdgcnspirv [0-9]+' ./program
wanted=${BASH_REMATCH[0]}
STAND_IN_GPU=gfx1201,amdgcnspirv, expect 2 "$wanted" preloaded out/program
