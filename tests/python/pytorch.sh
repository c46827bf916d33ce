#!/usr/bin/env bash
# The Python package under PyTorch: on its GPU if it has one, else on `cpu`.
# shellcheck source=common.sh
source "$SOURCE/tests/python/common.sh"

find_python torch pytest
run_tests with_pytorch
