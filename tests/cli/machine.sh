#!/usr/bin/env bash
# devices, query and check, and what the binaries link.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=fake_machine.sh
source "$SOURCE/tests/cli/fake_machine.sh"
targets() { env "$@" rocm-ck devices --json | jq -r '[.devices[].target] | join(" ")'; }
field() { { rocm-ck query --json "${@:2}" || true; } | jq -r ".$1"; }

gpus 90010 90402 110501 90012 1 1 1 1 1 100300
rm -r "$nodes"/[5-8] "$nodes/9/properties"
same "$(targets)" "gfx90a gfx942 gfx1151 gfx90c gfx1030 cpu"
rm root/dev/dri/renderD131
same "$(targets)" "gfx90a gfx942 gfx1151 gfx1030 cpu"
same "$(targets ROCR_VISIBLE_DEVICES=)" cpu
same "$(targets ROCR_VISIBLE_DEVICES=2,GPU-01,2,1)" "gfx1151 gfx90a cpu"
same "$(targets ROCR_VISIBLE_DEVICES=1,GPU-0,2)" "gfx942 cpu"
same "$(targets HIP_VISIBLE_DEVICES=1,1,0,9,2)" "gfx942 gfx90a cpu"
same "$(targets ROCR_VISIBLE_DEVICES=3,1 HIP_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=0)" "gfx942 cpu"
same "$(targets CUDA_VISIBLE_DEVICES=3)" "gfx1030 cpu"
same "$(targets CUDA_VISIBLE_DEVICES=)" cpu
same "$(targets HIP_VISIBLE_DEVICES= CUDA_VISIBLE_DEVICES=3)" cpu
# ROCr is lenient about spelling and strict about ambiguity, and HIP the other way round.
same "$(targets 'ROCR_VISIBLE_DEVICES= 0x2 , gpu-01,+1,')" "gfx1151 gfx90a gfx942 cpu"
same "$(targets ROCR_VISIBLE_DEVICES=1,,0)" cpu
same "$(targets 'HIP_VISIBLE_DEVICES=1, 0')" "gfx942 cpu"
same "$(targets HIP_VISIBLE_DEVICES=GPU-0,GPU-02,gpu-03)" "gfx90a gfx942 cpu"
same "$(targets HIP_VISIBLE_DEVICES=01)" cpu
# Nodes 4 to 9 cannot be used, so the thunk calls node 10 the fourth.
same "$(targets HSA_OVERRIDE_GFX_VERSION_4=10.1.0 HSA_OVERRIDE_GFX_VERSION_10=11.0.0)" "gfx90a gfx942 gfx1151 gfx1010 cpu"
same "$(targets HSA_OVERRIDE_GFX_VERSION=)" "gfx90a gfx942 gfx1151 gfx1030 cpu"
same "$(targets HSA_OVERRIDE_GFX_VERSION_1= 'HSA_OVERRIDE_GFX_VERSION= 9.0.8' HIP_VISIBLE_DEVICES=0)" "gfx908 cpu"
same "$(targets 'HSA_OVERRIDE_GFX_VERSION=9.0.8 ')" cpu
same "$(targets HSA_OVERRIDE_GFX_VERSION=9.0.10 HSA_OVERRIDE_GFX_VERSION_2=11.0.0)" "gfx90a gfx1100 gfx90a gfx90a cpu"
same "$(targets HSA_OVERRIDE_GFX_VERSION=gfx1030)" cpu
# One render device of the wrong group stops the thunk, and is no reason to answer for the CPU.
chmod 0 root/dev/dri/renderD129
same "$(targets "${as_user[@]}")" cpu
refuses 'no device hip:0' "${as_user[@]}" rocm-ck query first

gpus 110003 90402
expect 1 'not available: install rocm-ck-gfx942' rocm-ck query --target gfx942 first
install_pack gfx942
install_pack gfx908
same "$(field code_target first)" gfx942
same "$(field pack --target ' AMDGCN-amd-amdhsa--GFX942:xnack-:sramecc+ ' nothing)" "$PWD/lib/rocm_ck/rocm_ck_gfx942.kpack"
same "$(field package --target hip:0 first)" rocm-ck-gfx1103
expect 2 'feature xnack is given twice' rocm-ck query --target gfx942:xnack+:xnack- first
expect 0 'searching.*opened.*chose' env ROCM_CK_LOG=debug rocm-ck query first
cp "$BUILD/tests/support/packs/schema_gfx942.kpack" lib/rocm_ck/
expect 0 "'gemm_f16' on gfx942 is available.*by their own names" rocm-ck query --target gfx942 gemm_f16
rm lib/rocm_ck/schema_gfx942.kpack
mkdir mine
cp lib/rocm_ck/rocm_ck_gfx942.kpack mine/any-name.kpack
same "$(ROCM_CK_PATH=:absent:mine/ field pack first)" "$PWD/mine/any-name.kpack"
same "$(cd mine && ROCM_CK_PATH=: field pack first)" "$scratch/lib/rocm_ck/rocm_ck_gfx942.kpack"
strace -f -o calls -e trace=openat rocm-ck query --target gfx942 first >/dev/null
expect 1 '' grep -E 'gfx908|amdhip' calls

expect 1 'build with ROCM_CK_TARGETS=gfx11-7-generic' rocm-ck query --target gfx1170 first

# The tool has nowhere to complain, and still says no.
for redirection in '2>/dev/full' '2>&-'; do expect 1 '' bash -c "rocm-ck ls missing $redirection"; done
expect 1 'cannot write' bash -c 'rocm-ck devices >&-'

# Debian's real HIP runtime, on a machine that has no AMD GPU.
if [[ ! -e /dev/kfd ]]; then
    refuses 'there is no device hip:0: 0 found' env ROCM_CK_HIP_LIBRARY=libamdhip64.so.5 rocm-ck check --device hip:0
fi
refuses 'no kernel was run.*install rocm-ck-cpu' rocm-ck check --device cpu
expect 2 'not a device' rocm-ck check --device gpu

# The stub computes nothing, so a check that can fail does.
export ROCM_CK_HIP_LIBRARY=$BUILD/tests/support/new/libamdhip64.so.7
HIP_STUB_DEVICES=gfx942 ROCM_CK_PATH=$BUILD/tests/support/packs expect 1 'FAIL  gemm_f16_128x128.* is -?nan' rocm-ck check f16_128
HIP_STUB_DEVICES=gfx90a:xnack- ROCM_CK_PATH=$BUILD/tests/device/packs expect 0 '' "$BUILD/tests/device/hip_headers_main" --stub

for binary in "$BUILD/lib/librocm_ck.so" "$BUILD/bin/example-gemm"; do
    expect 1 '' grep -Ei 'hip|hsa|cuda' <(llvm-readelf-22 -d -S "$binary" | grep -E 'NEEDED|^ *\[')
    expect 1 '' grep -a -E 'amdhsa\.version|__CLANG_OFFLOAD_BUNDLE__.*hipv4' "$binary"
done
exports() { llvm-nm-22 -D --defined-only -j "$1" | sort; }
declared() { grep -ohE "\\b$1[a-z_]+\\(" "${@:2}" | tr -d '(' | sort -u; }
same "$(exports "$BUILD/lib/librocm_ck.so")" "$(declared rocm_ck_ "$SOURCE/host/include/rocm_ck/"{rocm_ck,operation,family}.h)"
same "$(exports "$BUILD/lib/rocm_ck/compat/librocm_kpack.so.0")" "$(declared kpack_ "$SOURCE/host/compat/include/rocm_kpack/kpack.h")"
