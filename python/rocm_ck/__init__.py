"""GPU kernels for NumPy, PyTorch and any other array with DLPack.

Operators have PyTorch's names and arguments, or FlashAttention's. Each runs where its arrays are,
on their framework's current stream, and returns the same kind of array. `query` says beforehand
whether a call has its kernels, and `Operation` calls any family by name.
"""

import os

from . import _native
from ._arrays import Placeholder
from ._attention import flash_attn_func, flash_attn_varlen_func, scaled_dot_product_attention
from ._availability import Answer, Device, devices, query
from ._convolution import (
    conv1d,
    conv2d,
    conv3d,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
    conv_weight_gradient,
)
from ._decoding import flash_attn_with_kvcache, rotary_embedding
from ._einsum import einsum
from ._elementwise import add, copy, gelu, mul, silu_and_mul
from ._errors import UnavailableError
from ._experts import fused_moe, moe_smoothquant, moe_sort, topk_sigmoid, topk_softmax
from ._operation import Argument, Operation, load_families, operations
from ._pooling import avg_pool1d, avg_pool2d, avg_pool3d, max_pool1d, max_pool2d, max_pool3d, unfold
from ._products import addmm, baddbmm, bmm, grouped_mm, linear, linear_int4, matmul, mm, scaled_mm
from ._rows import (
    abs_amax,
    add_layer_norm,
    add_rms_norm,
    add_rms_norm_quantize,
    amax,
    argmax,
    embedding,
    layer_norm,
    quantize,
    rms_norm,
    softmax,
    sum,
)

__all__ = [
    "Answer",
    "Argument",
    "Device",
    "Operation",
    "Placeholder",
    "UnavailableError",
    "abs_amax",
    "add",
    "add_layer_norm",
    "add_rms_norm",
    "add_rms_norm_quantize",
    "addmm",
    "amax",
    "argmax",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "baddbmm",
    "bmm",
    "cmake_prefix_path",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "conv_weight_gradient",
    "copy",
    "devices",
    "einsum",
    "embedding",
    "flash_attn_func",
    "flash_attn_varlen_func",
    "flash_attn_with_kvcache",
    "fused_moe",
    "gelu",
    "grouped_mm",
    "layer_norm",
    "linear",
    "linear_int4",
    "load_families",
    "matmul",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "mm",
    "moe_smoothquant",
    "moe_sort",
    "mul",
    "operations",
    "quantize",
    "query",
    "rms_norm",
    "rotary_embedding",
    "scaled_dot_product_attention",
    "scaled_mm",
    "silu_and_mul",
    "softmax",
    "sum",
    "topk_sigmoid",
    "topk_softmax",
    "unfold",
]

__version__ = _native.version()

cmake_prefix_path = os.path.dirname(__file__)
"""For CMAKE_PREFIX_PATH, so that `find_package(rocm_ck)` finds the wheel's headers and library."""
