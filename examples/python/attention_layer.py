"""A transformer's attention layer on NumPy's arrays. With PyTorch's, it runs on their GPU.

Usage: pip install numpy 'rocm-ck[device-cpu]' && python3 attention_layer.py
"""

import sys
from typing import Any

import numpy as np

import rocm_ck as ck

BATCH, TOKENS, HEADS, HEAD_SIZE = 2, 20, 4, 64
WIDTH = HEADS * HEAD_SIZE


def layer(x: Any, gain: Any, w_qkv: Any, w_out: Any) -> Any:
    qkv = ck.linear(ck.rms_norm(x, WIDTH, gain, 1e-6), w_qkv)
    q, k, v = (qkv.reshape(BATCH, TOKENS, 3, HEADS, HEAD_SIZE)[:, :, i] for i in range(3))
    mixed = ck.flash_attn_func(q, k, v, causal=True)  # the views are not copied
    return ck.linear(mixed.reshape(x.shape), w_out, bias=x)


def reference(x: Any, gain: Any, w_qkv: Any, w_out: Any) -> Any:
    qkv = (x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gain) @ w_qkv.T
    q, k, v = qkv.reshape(BATCH, TOKENS, 3, HEADS, HEAD_SIZE).transpose(2, 0, 3, 1, 4)
    scores = np.tril(np.exp(q @ k.swapaxes(2, 3) / HEAD_SIZE**0.5))
    mixed = scores / scores.sum(-1, keepdims=True) @ v
    return mixed.swapaxes(1, 2).reshape(x.shape) @ w_out.T + x


def main() -> int:
    random = np.random.default_rng(0).standard_normal
    x, gain = random((BATCH, TOKENS, WIDTH)), random(WIDTH)
    weights = random((3 * WIDTH, WIDTH)) / WIDTH**0.5, random((WIDTH, WIDTH)) / WIDTH**0.5
    arrays = [each.astype(np.float16) for each in (x, gain, *weights)]

    for device in ck.devices():
        answer = ck.query(ck.linear, arrays[0], arrays[2], on=device.name)
        print(f"{device.name}: {answer.kernels[0] if answer else answer.message}")
    try:
        y = layer(*arrays)
    except ck.UnavailableError as miss:
        print(miss.install or miss)
        return 1
    is_right = np.allclose(y, reference(*(each.astype(float) for each in arrays)), atol=0.02)
    print("verified" if is_right else "FAILED")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
