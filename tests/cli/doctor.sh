#!/usr/bin/env bash
# Each of doctor's findings, with its fix.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=fake_machine.sh
source "$SOURCE/tests/cli/fake_machine.sh"
export ROCM_CK_HIP_LIBRARY=$BUILD/tests/support/new/libamdhip64.so.7 HIP_STUB_DEVICES=

gpus
expect 1 'no GPU.*install rocm-ck-cpu' rocm-ck doctor

touch root/dev/dxg
expect 1 'through WSL' rocm-ck doctor
HIP_STUB_DEVICES=gfx1151 expect 1 '^ok +HIP 7.0 finds 1 GPU' rocm-ck doctor

gpus 110003
install_pack gfx1150
HIP_STUB_DEVICES=gfx1103 expect 1 'code only for gfx1150.*install rocm-ck-gfx1103' rocm-ck doctor
HIP_STUB_DEVICES=gfx1150 HSA_OVERRIDE_GFX_VERSION=11.5.0 \
    expect 0 'override is active.*unset HSA_OVERRIDE_GFX_VERSION' rocm-ck doctor
HSA_OVERRIDE_GFX_VERSION=11 expect 1 'not three numbers.*unset HSA_OVERRIDE' rocm-ck doctor
HSA_OVERRIDE_GFX_VERSION='' expect 1 'is empty, and older.*unset HSA_OVERRIDE' rocm-ck doctor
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

# What could not be read is not known to be damaged, or absent.
pack=lib/rocm_ck/rocm_ck_gfx10-3-generic.kpack
for path in $pack lib/rocm_ck; do
    chmod 0 "$path"
    expect 1 "$path: Permission denied.*chmod.*1 problem" "${as_user[@]}" rocm-ck doctor
    [[ ! $output =~ install|rm\  ]] || fail "$output"
    chmod 755 "$path"
done
printf 'KPAK\7\0\0\0\0\0\0\0\0\0\0\0' >lib/rocm_ck/later_gfx942.kpack
expect 1 'needs a newer rocm_ck.*a later release' rocm-ck doctor
echo nonsense >lib/rocm_ck/later_gfx942.kpack
expect 1 'is damaged.*fix: rm ' rocm-ck doctor
rm lib/rocm_ck/later_gfx942.kpack

printf 'rocm-ck-tuning 1\ngfx1032 32 ab cd 100 8 8 8\n' >lib/rocm_ck/a.tuning
expect 0 'a.tuning has no time for any installed kernel' rocm-ck doctor
echo oops >>lib/rocm_ck/a.tuning
expect 1 'table is ignored: [^ ]*a.tuning: line 3' rocm-ck doctor
rm lib/rocm_ck/a.tuning

chmod 0 root/dev/kfd root/dev/dri/*
HIP_STUB_DEVICES='' expect 1 'renderD128: Permission denied.*usermod -aG render' "${as_user[@]}" rocm-ck doctor
rm root/dev/kfd
expect 1 'kfd: No such file.*--device /dev/kfd' rocm-ck doctor

gpus 100302
printf X | dd of=lib/rocm_ck/rocm_ck_gfx10-3-generic.kpack bs=1 seek=200 conv=notrunc status=none
expect 1 'is damaged.*reinstall rocm-ck-gfx10-3-generic' rocm-ck doctor

# Of two runtimes, the later one wins, wherever each is on the library path.
unset ROCM_CK_HIP_LIBRARY
LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$BUILD/tests/support/old:$BUILD/tests/support/new ROCM_CK_LOG=debug \
    expect 1 'using the HIP runtime libamdhip64.so.7' rocm-ck doctor
