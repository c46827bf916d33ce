#!/usr/bin/env bash
# Each of doctor's findings, with its fix.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=fake_machine.sh
source "$SOURCE/tests/cli/fake_machine.sh"
export ROCM_CK_HIP_LIBRARY=$BUILD/tests/support/new/libamdhip64.so.7 HIP_STUB_DEVICES=

gpus
expect 1 'no GPU.*install rocm-ck-cpu' rocm-ck doctor

gpus 110003
install_pack gfx1150
HIP_STUB_DEVICES=gfx1103 expect 1 'code only for gfx1150.*install rocm-ck-gfx1103' rocm-ck doctor
HIP_STUB_DEVICES=gfx1150 HSA_OVERRIDE_GFX_VERSION=11.5.0 \
    expect 0 'override is active.*unset HSA_OVERRIDE_GFX_VERSION' rocm-ck doctor
HSA_OVERRIDE_GFX_VERSION=11 expect 1 'not three numbers.*unset HSA_OVERRIDE' rocm-ck doctor
ROCR_VISIBLE_DEVICES='' expect 1 'hides every GPU.*unset ROCR_VISIBLE' rocm-ck doctor
expect 1 'HIP starts, but finds no GPU' rocm-ck doctor
ROCM_CK_HIP_LIBRARY=/nowhere.so expect 1 'no HIP runtime.*unset ROCM_CK_HIP_LIBRARY' rocm-ck doctor

gpus 100302
install_pack gfx10-3-generic
export HIP_STUB_DEVICES=gfx1032
expect 0 'gfx1032. is served by.*no problems' rocm-ck doctor
mv lib/rocm_ck/{rocm_ck,other}_gfx10-3-generic.kpack
expect 0 "not rocm_ck's own.*install rocm-ck-gfx1032" rocm-ck doctor
mv lib/rocm_ck/{other,rocm_ck}_gfx10-3-generic.kpack
HIP_STUB_VERSION=60300000 expect 1 'needs HIP 6.4, but this is HIP 6.3.*ROCM_CK_TARGETS=gfx1032' rocm-ck doctor

# Root may open anything, unless it gives that power up.
chmod 0 root/dev/kfd root/dev/dri/*
as_user=(env)
((EUID != 0)) || as_user=(setpriv "--bounding-set=-dac_override,-dac_read_search")
HIP_STUB_DEVICES='' expect 1 'renderD128: Permission denied.*usermod -aG render' "${as_user[@]}" rocm-ck doctor
rm root/dev/kfd
expect 1 'kfd: No such file.*--device /dev/kfd' rocm-ck doctor

gpus 100302
printf X | dd of=lib/rocm_ck/rocm_ck_gfx10-3-generic.kpack bs=1 seek=200 conv=notrunc status=none
expect 1 'is damaged.*reinstall rocm-ck-gfx10-3-generic' rocm-ck doctor
