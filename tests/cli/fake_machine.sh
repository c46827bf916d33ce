# shellcheck shell=bash
# A copy of librocm_ck with no packs beside it, on a machine whose GPUs the test makes up.
mkdir -p lib/rocm_ck
cp -L "$BUILD/lib/librocm_ck.so.0" lib/
export LD_LIBRARY_PATH=$PWD/lib ROCM_CK_SYSROOT=$PWD/root
unset ROCM_CK_PATH ROCM_CK_{HIP,CUDA}_LIBRARY CUDA_DEVICE_ORDER {ROCR,HIP,CUDA}_VISIBLE_DEVICES HSA_OVERRIDE_GFX_VERSION
nodes=root/sys/devices/virtual/kfd/kfd/topology/nodes
# Root may open anything, unless it gives that power up.
as_user=(env)
# shellcheck disable=SC2034 # for the tests that source this
((EUID != 0)) || as_user=(setpriv "--bounding-set=-dac_override,-dac_read_search")

# gpus VERSION...: node 0 is the CPU.
gpus() {
    local node=0 version
    rm -rf root
    mkdir -p "$nodes/0" root/dev/dri
    echo 0 >"$nodes/0/gpu_id"
    touch root/dev/kfd
    for version in "$@"; do
        mkdir "$nodes/$((++node))"
        echo $((node + 500)) >"$nodes/$node/gpu_id"
        printf 'simd_count 8\ngfx_target_version %s\ndrm_render_minor %s\nunique_id %s\n' \
            "$version" $((127 + node)) $((node << 56)) >"$nodes/$node/properties"
        touch "root/dev/dri/renderD$((127 + node))"
    done
}

# install_pack PROCESSOR
install_pack() {
    cp "$BUILD/tests/support/packs/plain_$1.kpack" "lib/rocm_ck/rocm_ck_$1.kpack"
}
