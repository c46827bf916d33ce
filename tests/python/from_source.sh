#!/usr/bin/env bash
# pip builds the package from a source archive, away from the checkout.
# shellcheck source=common.sh
source "$SOURCE/tests/python/common.sh"

find_python numpy venv
need_index
"$python" -m venv --system-site-packages env
env/bin/pip install --quiet build
env/bin/python -m build --sdist --outdir dist "$SOURCE" >/dev/null
ROCM_CK_TARGETS=cpu env/bin/pip install --quiet dist/rocm_ck-*.tar.gz
expect 0 verified env/bin/python "$SOURCE/examples/python/attention_layer.py"
expect 0 'is available' env/bin/rocm-ck query --target cpu gemm_f16_small
