#!/usr/bin/env bash
# The Python package, on NumPy's arrays and `cpu`.
# shellcheck source=common.sh
source "$SOURCE/tests/python/common.sh"

find_python numpy pytest
run_tests with_numpy
PYTHONPATH=$BUILD/python expect 0 verified "$python" "$SOURCE/examples/python/attention_layer.py"
