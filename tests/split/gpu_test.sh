# shellcheck shell=bash
# On this machine's HIP and GPU, kernels give the same results fat, split and pruned.
library_path=${LD_LIBRARY_PATH:-}
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"
target=$(rocm-ck devices --json | jq -r 'first(.devices[] | select(.backend == "hip") | .target)')
[[ -n $target ]] || skip "there is no AMD GPU"
target=${target%%:*}
hip=${ROCM_CK_HIP_LIBRARY:-$("$CLANG" -print-file-name=libamdhip64.so)}
export LD_LIBRARY_PATH=${hip%/*}:$BUILD/lib${library_path:+:$library_path}

for n in 1 2 3; do
    compile_unit $n unit$n.o --offload-arch={"$target",gfx900,gfx1010}
done
# The runtime may bring a newer C++ library than the linker sees.
link_with_hip program "$objects/main.o" unit{1,2,3}.o -Wl,--allow-shlib-undefined
wanted=$(printf 'unit %s: error 0, 64 right\n' 1 2 3 && echo unwound)
prints "$wanted" ./program
rocm-ck split program -o split
prints "$wanted" preloaded split/program
rocm-ck split program -o linked --link-shim
prints "$wanted" linked/program
rocm-ck prune program -o pruned --keep "$target"
prints "$wanted" ./pruned

# Without its pack, it fails as a fat binary without that code does.
rocm-ck prune program -o lacking --keep "$([[ $target == gfx900 ]] && echo gfx1010 || echo gfx900)"
status=0
./lacking >wanted.txt || status=$?
((status != 0)) || fail "it ran without code"
rm "linked/.kpack/program_$target.kpack"
expect $status "program_$target.kpack is missing" linked/program
[[ $output == *"$(<wanted.txt)"* ]] || fail "$output"
echo "$output"
