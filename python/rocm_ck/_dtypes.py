"""Dtypes, by the names that NumPy and PyTorch give them."""

from typing import NamedTuple


class Dtype(NamedTuple):
    native: str  # librocm_ck's name
    bits: int
    dlpack: int = -1  # its type code


DTYPES = {
    "float64": Dtype("FP64", 64, 2),
    "float32": Dtype("FP32", 32, 2),
    "float16": Dtype("FP16", 16, 2),
    "bfloat16": Dtype("BF16", 16, 4),
    "float8_e4m3fn": Dtype("FP8_OCP", 8, 10),
    "float8_e4m3fnuz": Dtype("FP8_FNUZ", 8, 11),
    "float8_e5m2": Dtype("BF8_OCP", 8, 12),
    "float8_e5m2fnuz": Dtype("BF8_FNUZ", 8, 13),
    "float8_e8m0fnu": Dtype("E8M0", 8, 14),
    **{f"int{bits}": Dtype(f"I{bits}", bits, 0) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": Dtype(f"U{bits}", bits, 1) for bits in (8, 16, 32, 64)},
    "bool": Dtype("U8", 8, 6),
    "float4_e2m1fn_x2": Dtype("U8", 8),
    # No array has these: they are what `View.unpack` sees in bytes.
    "nibble_int": Dtype("I4", 4),
    "nibble_float": Dtype("FP4", 4),
}
FROM_NATIVE = {dtype.native: name for name, dtype in reversed(DTYPES.items())}
FROM_DLPACK = {1 << 16 | dtype.dlpack << 8 | dtype.bits: name for name, dtype in DTYPES.items()}
FROM_DLPACK[2 << 16 | 17 << 8 | 4] = "float4_e2m1fn_x2"

HALVES = ("float16", "bfloat16")
FLOATS = (*HALVES, "float32")
FP8 = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz")


def name_of(dtype: object) -> str:
    """From any framework's dtype, or its name."""
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype).split(".")[-1]
    if name not in DTYPES:
        raise TypeError(f"rocm_ck has no dtype {name}")
    return name
