"""Softmax, norms, quantisers, reductions and embedding."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import cast

from ._arrays import Array, lengths
from ._checks import check_rank, check_shape, common_dtype
from ._dispatch import Planned, call, operator
from ._dtypes import HALVES, name_of
from ._plan import Plan
from ._view import Shape, View

# PyTorch's default for rms_norm is that of the dtype that it adds in.
_FLOAT32_EPSILON = 2.0**-23


def _name(dtype: object) -> str | None:
    return None if dtype is None else name_of(dtype)


@operator()
def _softmax(plan: Plan, input: View, dim: int, dtype: str | None) -> Planned:
    common_dtype(input=input)
    dim = input.axis(dim)
    y = plan.result(input.shape, dtype or input.dtype)
    yield y
    x = plan.cast(input, y.dtype)
    x, y = (each.swap(dim, -1) if each.rank > 0 else each.insert(0) for each in (x, y))
    shape = (prod(x.shape[:-1]), x.shape[-1])
    fields = {"op": "Softmax", "dtype": y.dtype}
    plan.run("rowwise", fields, x=plan.read_as(x, *shape), y=plan.write_as(y, *shape))


def softmax(
    input: Array, dim: int = -1, dtype: object = None, *, out: Array | None = None
) -> Array:
    """As `torch.softmax`, except that a row of nothing but -inf gives zeros, not NaN."""
    return cast(Array, call(_softmax, out, input, dim, _name(dtype)))


def _norm(
    plan: Plan,
    op: str,
    input: View,
    weight: View | None,
    bias: View | None,
    shape: Shape,
    eps: float,
    residual: View | None = None,
    quantized: str | None = None,
) -> Planned:
    dtype = common_dtype(input=input, residual=residual)
    if len(shape) == 0 or input.shape[-len(shape) :] != shape:
        raise ValueError(f"input has the shape {input.shape}, which does not end in {shape}")
    check_shape("weight", weight, shape)
    check_shape("bias", bias, shape)
    check_shape("residual", residual, input.shape)
    outer = input.shape[: -len(shape)]
    y = plan.result(input.shape, quantized or dtype)
    total = residual and plan.result(input.shape, dtype)
    scale = plan.result((*outer, 1), "float32") if quantized else None
    yield tuple(each for each in (y, total, scale) if each)
    rows, cols = prod(outer), prod(shape)
    weight = plan.cast(weight, dtype) if weight else plan.constant(1, dtype, cols)
    plan.run(
        "rowwise",
        {"op": op, "dtype": dtype, "out_dtype": y.dtype, "add_residual": residual is not None},
        x=plan.read_as(input, rows, cols),
        y=plan.write_as(y, rows, cols),
        weight=plan.read_as(weight, cols),
        bias=bias and plan.read_as(plan.cast(bias, dtype), cols),
        residual=residual and plan.read_as(residual, rows, cols),
        sum=total and plan.write_as(total, rows, cols),
        scale=scale and plan.write_as(scale, rows),
        epsilon=eps,
    )


@operator()
def _layer_norm(
    plan: Plan, input: View, weight: View | None, bias: View | None, shape: Shape, eps: float
) -> Planned:
    return _norm(plan, "LayerNorm", input, weight, bias, shape, eps)


def layer_norm(
    input: Array,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.layer_norm`."""
    return cast(Array, call(_layer_norm, out, input, weight, bias, lengths(normalized_shape), eps))


@operator()
def _rms_norm(plan: Plan, input: View, weight: View | None, shape: Shape, eps: float) -> Planned:
    return _norm(plan, "RmsNorm", input, weight, None, shape, eps)


def rms_norm(
    input: Array,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    eps: float | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.rms_norm`."""
    eps = _FLOAT32_EPSILON if eps is None else eps
    return cast(Array, call(_rms_norm, out, input, weight, lengths(normalized_shape), eps))


@operator(2)
def _add_layer_norm(
    plan: Plan, input: View, residual: View, weight: View | None, bias: View | None, eps: float
) -> Planned:
    return _norm(plan, "LayerNorm", input, weight, bias, input.shape[-1:], eps, residual)


def add_layer_norm(
    input: Array,
    residual: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: Array | None = None,
) -> tuple[Array, Array]:
    """The layer norm of each row of `input + residual`, and that sum. For 16-bit floats."""
    y, total = call(_add_layer_norm, out, input, residual, weight, bias, eps)
    return y, total


@operator(2)
def _add_rms_norm(
    plan: Plan, input: View, residual: View, weight: View | None, eps: float
) -> Planned:
    return _norm(plan, "RmsNorm", input, weight, None, input.shape[-1:], eps, residual)


def add_rms_norm(
    input: Array,
    residual: Array,
    weight: Array | None = None,
    eps: float | None = None,
    *,
    out: Array | None = None,
) -> tuple[Array, Array]:
    """The RMS norm of each row of `input + residual`, and that sum. For 16-bit floats."""
    eps = _FLOAT32_EPSILON if eps is None else eps
    y, total = call(_add_rms_norm, out, input, residual, weight, eps)
    return y, total


@operator(3)
def _add_rms_norm_quantize(
    plan: Plan, input: View, residual: View, weight: View | None, eps: float
) -> Planned:
    return _norm(plan, "RmsNorm", input, weight, None, input.shape[-1:], eps, residual, "int8")


def add_rms_norm_quantize(
    input: Array,
    residual: Array,
    weight: Array | None = None,
    eps: float | None = None,
    *,
    out: Array | None = None,
) -> tuple[Array, Array, Array]:
    """`add_rms_norm` and `quantize` in one kernel: the norm in int8, the sum, and the scales."""
    eps = _FLOAT32_EPSILON if eps is None else eps
    y, total, scale = call(_add_rms_norm_quantize, out, input, residual, weight, eps)
    return y, total, scale


@operator(2)
def _quantize(
    plan: Plan, input: View, smooth: View | None, dtype: str, block_size: int | None
) -> Planned:
    fields: dict[str, object] = {"dtype": common_dtype(HALVES, input=input), "out_dtype": dtype}
    check_rank("input", input, 1)
    *outer, cols = input.shape
    check_shape("smooth", smooth, (cols,))
    if block_size is not None and (block_size <= 0 or smooth):
        raise ValueError(f"block_size is {block_size}, but must be positive and without smooth")
    blocks = 1 if block_size is None else (cols + block_size - 1) // block_size
    y, scale = plan.result(input.shape, dtype), plan.result((*outer, blocks), "float32")
    yield y, scale
    rows = prod(outer)
    x, y = plan.read_as(input, rows, cols), plan.write_as(y, rows, cols)
    if block_size is not None:
        scale = plan.write_as(scale, rows, blocks)
        plan.run("block_quant", {**fields, "block_size": block_size}, x=x, y=y, scale=scale)
        return
    # The only kernel for int8 is the one that smooths.
    if smooth is None and dtype == "int8":
        smooth = plan.constant(1, "float32", cols)
    fields["smooth"] = smooth is not None
    smooth = plan.optional(smooth, "float32")
    plan.run("rowwise", fields, x=x, y=y, scale=plan.write_as(scale, rows), smooth=smooth)


def quantize(
    input: Array,
    dtype: object = "int8",
    *,
    smooth: Array | None = None,
    block_size: int | None = None,
    out: Array | None = None,
) -> tuple[Array, Array]:
    """Each row in int8 or fp8, and its float32 scale [..., 1], as `scaled_mm` takes them.

    Args:
        smooth: For int8, a factor for each column, which is applied first.
        block_size: For fp8, 128 gives each 128 elements of a row a scale of their own.
    """
    y, scale = call(_quantize, out, input, smooth, name_of(dtype), block_size)
    return y, scale


@operator()
def _reduce(
    plan: Plan, input: View, op: str, dims: Shape, keepdim: bool, dtype: str | None
) -> Planned:
    common_dtype(input=input)
    chosen = sorted(input.axis(dim) for dim in dims)
    if len(set(chosen)) != len(chosen):
        raise ValueError(f"the dimensions {dims} name one twice")
    reduced = [dim for dim in range(input.rank) if dim in chosen or not chosen]
    kept = [dim for dim in range(input.rank) if dim not in reduced]
    if op != "Sum" and any(input.shape[dim] == 0 for dim in reduced):
        raise ValueError(f"input has the shape {input.shape}, and no maximum along a length of 0")
    shape = [n if d in kept else 1 for d, n in enumerate(input.shape) if keepdim or d in kept]
    y = plan.result(tuple(shape), "int64" if op == "ArgMax" else dtype or input.dtype)
    yield y
    x = plan.read_as(input.permute(*kept, *reduced), y.size, input.size // y.size)
    y = plan.write_as(y, y.size)
    if op == "ArgMax":
        y = plan.fill(y, 0).low_words()
    elif y.dtype != "float32":
        y = plan.stage(y, dtype="float32")
    plan.run("reduce", {"op": op, "dtype": x.dtype}, x=x, y=y)


def sum(
    input: Array,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `torch.sum`, for floats. It adds in float32."""
    dims = () if dim is None else lengths(dim)
    return cast(Array, call(_reduce, out, input, "Sum", dims, keepdim, _name(dtype)))


def amax(
    input: Array, dim: int | Sequence[int] = (), keepdim: bool = False, *, out: Array | None = None
) -> Array:
    """As `torch.amax`, for floats."""
    return cast(Array, call(_reduce, out, input, "Max", lengths(dim), keepdim, None))


def abs_amax(
    input: Array, dim: int | Sequence[int] = (), keepdim: bool = False, *, out: Array | None = None
) -> Array:
    """`amax` of the magnitudes, for 16-bit floats."""
    return cast(Array, call(_reduce, out, input, "AbsMax", lengths(dim), keepdim, None))


def argmax(
    input: Array, dim: int | None = None, keepdim: bool = False, *, out: Array | None = None
) -> Array:
    """As `torch.argmax`, for floats."""
    dims = () if dim is None else (dim,)
    return cast(Array, call(_reduce, out, input, "ArgMax", dims, keepdim, None))


@operator()
def _embedding(plan: Plan, input: View, weight: View, padding_idx: int | None) -> Planned:
    dtype = common_dtype(weight=weight)
    check_rank("weight", weight, 2, 2)
    if padding_idx is not None and not -weight.shape[0] <= padding_idx < weight.shape[0]:
        raise ValueError(f"padding_idx is {padding_idx}, but weight has {weight.shape[0]} rows")
    y = plan.result((*input.shape, weight.shape[1]), dtype)
    yield y
    indices = plan.integers(plan.read_as(input, input.size, 1))
    y = plan.write_as(y, input.size, weight.shape[1])
    plan.run("embedding", {"dtype": dtype}, table=weight, indices=indices, y=y)


def embedding(
    input: Array, weight: Array, padding_idx: int | None = None, *, out: Array | None = None
) -> Array:
    """The rows of `weight` that `input` names. An index of 32 bits outside it gives zeros.

    As in PyTorch, `padding_idx` only keeps that row from getting a gradient.
    """
    return cast(Array, call(_embedding, out, input, weight, padding_idx))
