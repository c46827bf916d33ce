#!/usr/bin/env bash
# Wheels of this build, as a packager and as a model's author would use them.
# shellcheck source=common.sh
source "$SOURCE/tests/python/common.sh"

find_python numpy venv
need_index
"$SOURCE/packaging/wheels.sh" "$BUILD" dist >/dev/null
expect 0 '' rocm-ck verify dist
host=$(echo dist/rocm_ck-*-cp310-abi3-*.whl)
for pack in "$BUILD"/lib/rocm_ck/rocm_ck_*.kpack; do
    target=$(basename "$pack" .kpack | sed 's/^rocm_ck_//; s/-/_/g')
    bytes=$(cat "$host" dist/rocm_ck_device_"$target"-*.whl | wc -c)
    ((bytes < 8 << 20)) || fail "the host's wheel and that of $target have $bytes bytes"
done

"$python" -m venv --without-pip --system-site-packages env
install() { "$python" -m pip --python env/bin/python install --quiet --no-index --find-links dist "$@"; }
install rocm-ck
export PATH=$PWD/env/bin:$PATH
package=$(python -c 'import rocm_ck; print(rocm_ck.cmake_prefix_path)')
[[ $package == "$PWD"/env/* ]] || fail "it was imported from $package"
same "$(find "$package" -name '*.kpack')" ""
expect 0 '^rocm-ck.*\[\]$' python -c 'from importlib.metadata import requires
print("rocm-ck", [each for each in requires("rocm-ck") if "extra ==" not in each])'

# A miss names the line that mends it, wherever it is reported.
layer=$SOURCE/examples/python/attention_layer.py
expect 1 "pip install 'rocm-ck\[device-cpu\]'" python "$layer"
expect 1 "pip install 'rocm-ck\[device-gfx942\]'" rocm-ck query --target gfx942 gemm_f16_small
expect 1 "fix: pip install 'rocm-ck\[device-[a-z_0-9]+\]'" rocm-ck doctor
line=$(python -c 'import rocm_ck as ck
print(ck.query(ck.softmax, ck.Placeholder((4, 8), "float16"), on="cpu").install)')
same "$line" "pip install 'rocm-ck[device-cpu]'"
eval "${line#pip }"
expect 0 verified python "$layer"

# The command splits another project's wheel, and gives it the shim and the shim's licence.
samples() { python "$SOURCE/tests/sdk/samples.py" "$@"; }
mkdir fat files
samples source fat 1.0 gfx942,gfx1100
cc -shared -fPIC fat/fat.c -o files/libdemo.so
samples wheel files demo-1.0-py3-none-any.whl
expect 0 'demo_device_gfx1100' rocm-ck split demo-1.0-py3-none-any.whl -o split
expect 0 'licenses/librocm_ck_shim' python -m zipfile --list split/demo-1.0-*.whl

# CMake finds the headers and the library.
cmake -S "$SOURCE/examples/c" -B c "-DCMAKE_PREFIX_PATH=$package" >/dev/null
cmake --build c >/dev/null
expect 0 verified c/example-c

truncate -s 100 "$package/lib/rocm_ck/rocm_ck_cpu.kpack"
expect 1 "pip install --force-reinstall 'rocm-ck\[device-cpu\]'" python "$layer"
