#!/usr/bin/env bash
# Compares the references of convolution and its gradients, pooling, img2col and contraction with PyTorch.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

python3 -c 'import torch' 2>/dev/null || skip "PyTorch is not installed"
"$BUILD/tests/conv/print_conv_references" | python3 "$SOURCE/tests/conv/against_pytorch.py"
