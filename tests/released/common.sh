# shellcheck shell=bash
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
export ROCR_VISIBLE_DEVICES='' CUDA_VISIBLE_DEVICES=''

# This build's library and tool, with no kernels beside them but the first release's for `cpu`.
mkdir -p prefix/{bin,lib/rocm_ck}
cp "$BUILD/bin/rocm-ck" prefix/bin/
cp -P "$BUILD"/lib/librocm_ck.so* prefix/lib/
cp "$SOURCE/tests/fixtures/released_cpu.kpack" prefix/lib/rocm_ck/rocm_ck_cpu.kpack
with_released_kernels() { LD_LIBRARY_PATH=$PWD/prefix/lib "$@"; }
