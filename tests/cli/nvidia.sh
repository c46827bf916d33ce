#!/usr/bin/env bash
# NVIDIA's GPUs: finding them, packing for them, and what reaches their driver.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=fake_machine.sh
source "$SOURCE/tests/cli/fake_machine.sh"
export ROCM_CK_CUDA_LIBRARY=$BUILD/tests/support/libcuda_stub.so CUDA_STUB_DEVICES=90
fixtures=$SOURCE/tests/fixtures

# nvidia_gpus "PCI_ID MODEL"...
nvidia_gpus() {
    local minor=0 gpu bus
    rm -rf root
    mkdir -p root/dev
    touch root/dev/nvidiactl
    for gpu in "$@"; do
        bus=0000:0$minor:00.0
        mkdir -p "root/proc/driver/nvidia/gpus/$bus" "root/sys/bus/pci/devices/$bus"
        printf 'Model: \t\t %s\nGPU UUID: \t GPU-%sbc-1\nBus Location: \t %s\nDevice Minor: \t %s\n' \
            "${gpu#* }" "$minor" "$bus" "$minor" >"root/proc/driver/nvidia/gpus/$bus/information"
        echo "${gpu%% *}" >"root/sys/bus/pci/devices/$bus/device"
        touch "root/dev/nvidia$((minor++))"
    done
}
# Everything that it prints, so a driver that had been started would show.
listed() { rocm-ck devices 2>&1 | sed 1d | xargs; }

nvidia_gpus "0x20b0 NVIDIA A100" "0x2330 Unknown" "none NVIDIA H200 NVL" "0xffff Later"
same "$(listed)" "cuda:0 sm_90 cuda:1 sm_90 cuda:2 sm_80 cuda:3 sm_unknown cpu cpu"
export CUDA_DEVICE_ORDER=PCI_BUS_ID
same "$(CUDA_VISIBLE_DEVICES=1,0,9,2 listed)" "cuda:0 sm_90 cuda:1 sm_80 cpu cpu"
same "$(CUDA_VISIBLE_DEVICES=GPU-0b listed)" "cuda:0 sm_80 cpu cpu"
same "$(CUDA_VISIBLE_DEVICES=1,1 listed)" "cpu cpu"
same "$(CUDA_VISIBLE_DEVICES='' listed)" "cpu cpu"
rm root/dev/nvidia[023]
same "$(listed)" "cuda:0 sm_90 cpu cpu"
rm -r root/proc
same "$(listed)" "cuda:0 sm_unknown cpu cpu"

nvidia_gpus "0x2684 NVIDIA GeForce RTX 4090"
refuses 'on sm_89 is not available: install rocm-ck-sm-89, which rocm-ck-sm-80 provides' rocm-ck query mixed
cp "$BUILD/tests/device/packs/options_sm_80.kpack" lib/rocm_ck/
expect 0 'on sm_89 is available.*options_sm_80' rocm-ck query gemm_test_i8
refuses 'on sm_90 is not available' rocm-ck query --target sm_90 gemm_test_i8
CUDA_STUB_DEVICES=89 expect 0 'cuda:0 .sm_89. is served by .*options_sm_80' rocm-ck doctor
rm lib/rocm_ck/options_sm_80.kpack

nvidia_gpus "0x1eb8 Tesla T4"
refuses 'on sm_75 is not available.*only sm_80 to sm_90' rocm-ck query mixed
CUDA_STUB_DEVICES=75 expect 1 'cuda:0 .sm_75. is not supported' rocm-ck doctor

nvidia_gpus "0x2330 NVIDIA H100 80GB HBM3"
refuses 'on sm_90 is not available: install rocm-ck-sm-90' rocm-ck query mixed
expect 1 'finds 1 GPU.*cuda:0 .sm_90. has no pack.*install rocm-ck-sm-90' rocm-ck doctor
expect 1 'no device cuda:1: 1 found' rocm-ck check --device cuda:1
expect 2 'use cpu, hip:N or cuda:N' rocm-ck check --device cuda:x

# A GPU that cannot be used is never a reason to run on the CPU.
CUDA_STUB_DEVICES='' expect 1 'has a sm_90 GPU, but CUDA cannot use it' rocm-ck check
ROCM_CK_CUDA_LIBRARY=/nowhere.so refuses 'CUDA driver could not be opened' rocm-ck check
ROCM_CK_CUDA_LIBRARY=libm.so.6 refuses 'not a CUDA driver: it lacks cuInit' rocm-ck check

pack=lib/rocm_ck/rocm_ck_sm_90.kpack
for form in "ptx 12.4 12030 $(stat -c %s "$fixtures/kernels.ptx") bytes of PTX" "cubin 13.0 12090 cubin"; do
    read -r extension needs too_old loaded <<<"$form"
    expect 0 'sm_90 +[0-9]+ +kernels' rocm-ck ls "$fixtures/kernels.$extension"
    expect 0 '1 entry' rocm-ck pack --strip-debug -o $pack "$fixtures/kernels.$extension"
    expect 0 ': ok' rocm-ck verify $pack
    expect 0 "^'mixed' on sm_90 is available.*assuming.*CUDA $needs or later$" rocm-ck query --target sm_90a mixed
    expect 0 'is served by.*no problems' rocm-ck doctor
    CUDA_STUB_VERSION=$too_old expect 1 "needs a driver for CUDA $needs" rocm-ck doctor
    CUDA_STUB_VERSION=$too_old expect 1 "runtime too old.*CUDA $needs" rocm-ck check mixed
    head -c 2000 "$fixtures/kernels.$extension" >"cut.$extension"
    refuses 'cut short' rocm-ck pack -o cut.kpack "cut.$extension"
    CUDA_STUB_DEVICES=90,90 expect 0 "load $loaded.*launch mixed on 1: 32 threads, 200000 LDS, stream 0x5, 48 bytes \
6100000000000000070000000000000002000000.*unload" /usr/bin/python3 "$SOURCE/tests/cli/cuda_caller.py"
    [[ $output == *"context for 1"*"context for 0"* ]] || fail "an unused GPU got a context: $output"
done
refuses 'has AMD GPU code' rocm-ck bundle mixed -o bundle
expect 0 '' rocm-ck report -o page.html
expect 0 'LDS 97.7 KiB' cat page.html

# The stub computes nothing, so the checks fail once the launch has been accepted.
cp "$BUILD/tests/support/packs/two_tiles_sm_90.kpack" $pack
expect 1 'on 0: 256 threads, 65536 LDS, stream .nil., 304 bytes.*cuda:0 .sm_90.: 0 passed' rocm-ck check gemm_large
CUDA_STUB_REFUSAL='line 7: no' expect 1 'CUDA_ERROR_INVALID_PTX.*line 7: no' rocm-ck check gemm_large

rm root/dev/nvidia0
CUDA_STUB_DEVICES='' expect 1 'nvidia0: No such file.*--gpus all' rocm-ck doctor
