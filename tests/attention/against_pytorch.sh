#!/usr/bin/env bash
# Compares the references of attention, gradients included, and of rotary embedding with PyTorch.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

python3 -c 'import torch' 2>/dev/null || skip "PyTorch is not installed"
"$BUILD/tests/attention/print_attention_reference" | python3 "$SOURCE/tests/attention/against_pytorch.py"
