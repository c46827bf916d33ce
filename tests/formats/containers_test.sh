# shellcheck shell=bash
# Trees and wheels take every vendor's code and every format of file.
# shellcheck source=common.sh
source "$SOURCE/tests/formats/common.sh"
# shellcheck source=../sdk/common.sh
source "$SOURCE/tests/sdk/common.sh"
stand_in_cuda

# One library has both vendors' code, and another only NVIDIA's, with the runtime linked in.
cuda_unit 1 one.o "sm_86 sm_90 compute_90" -fPIC
cuda_unit 2 two.o "sm_86:zstd sm_89 sm_90a compute_80" -fPIC
cuda_unit 3 three.o "sm_86:lz4 sm_90 compute_90" -fPIC
mkdir -p files/demo/lib/deep
link_with_hip files/demo/lib/libboth.so -shared "$objects/plain1.o" two.o three.o cudart.o
link files/demo/lib/deep/libcuda_only.so -shared {one,two,three}.o cudart.o
ar rcs files/demo/lib/libstatic.a {one,two}.o "$objects/plain3.o"

# results DIRECTORY
results() {
    /usr/bin/python3 - "$1"/demo/lib/{libboth,deep/libcuda_only}.so <<'PYTHON'
import ctypes, sys
for library in map(ctypes.CDLL, sys.argv[1:]):
    library.unit1(), library.unit2(), library.unit3()
PYTHON
}
# as_fat DIRECTORY GPU TARGETS: on a GPU that accepts these.
as_fat() {
    local wanted
    export ROCM_CK_SHIM_TARGETS=$2 STAND_IN_GPU=$3
    wanted=$(results files)
    [[ $wanted == *"ran ${3%%,*} "* ]] || fail "$wanted"
    same "$(results "$1" 2>errors)" "$wanted"
    same "$(cat errors)" ""
}

rocm-ck split files -o overlays --overlays --link-shim &>/dev/null
install_overlays tree overlays/{host,sm_89}
as_fat tree sm_89 sm_89,sm_86,
install_overlays tree overlays/{host,sm_90}
as_fat tree sm_90 sm_90a,sm_90,
install_overlays tree overlays/{host,ptx}
as_fat tree sm_120 compute_90,compute_80,
rocm-ck split files -o whole &>/dev/null
expect 0 '' rocm-ck verify whole
cp whole/.kpack/files_{sm_89,sm_90}.kpack
expect 1 'libcuda_only.so' rocm-ck verify whole

rocm-ck prune files -o pruned --keep sm_89,gfx1100 &>/dev/null
same "$(listed pruned/demo/lib/libboth.so)" "0=gfx1100 1=sm_89 2=sm_86"
same "$(listed pruned/demo/lib/libstatic.a)" "0=sm_86 1=sm_89 2=gfx1100"
as_fat pruned sm_89 sm_89,sm_86,
expect 1 'no code for sm_75' rocm-ck prune files -o none --keep sm_75

samples wheel files demo-1.0-py3-none-manylinux_2_28_x86_64.whl
rocm-ck split demo-1.0-*.whl -o wheels &>/dev/null
samples check wheels/*
# installs EXTRA
installs() {
    rm -rf env
    new_environment env
    expect 0 '' pip_in env install --no-compile --find-links wheels "demo[$1]"
    site=$(echo env/lib/python3*/site-packages)
}
LD_LIBRARY_PATH=$stand_in
installs device-sm_89
as_fat "$site" sm_89 sm_89,sm_86,
ROCM_CK_SHIM_TARGETS=sm_90 expect 0 "_sm_90.kpack is missing.*pip install 'demo.device-sm.90.==1.0'.*error 209" results "$site"
installs device-gfx1100
as_fat "$site" gfx1100 gfx1100,
installs device-all
as_fat "$site" sm_120 compute_90,compute_80,
