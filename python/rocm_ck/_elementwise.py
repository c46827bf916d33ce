"""Arithmetic, activations, casts and copies."""

from __future__ import annotations

from typing import cast

from ._arrays import Array, is_array
from ._checks import check_rank, common_dtype
from ._dispatch import Planned, call, operator
from ._dtypes import name_of
from ._plan import Plan
from ._view import View, broadcast


def _binary(plan: Plan, op: str, input: View, other: View | None, factor: float) -> Planned:
    """`input` and `other * factor`, where no `other` stands for 1."""
    dtype, shape = common_dtype(input=input), input.shape
    if other is not None:
        shape = broadcast(input=input.shape, other=other.shape)
        # As in PyTorch, a single number does not widen an array.
        if (input.rank == 0) != (other.rank == 0):
            dtype = dtype if other.rank == 0 else common_dtype(other=other)
        elif common_dtype(other=other) != dtype:
            dtype = "float32"
    y = plan.result(shape, dtype, input.order() if input.shape == shape else None)
    yield y
    if other is None:
        other = plan.number(factor)
    elif factor != 1:
        scaled = plan.temporary(other.shape, "float32")
        plan.map("Mul", scaled, plan.cast(other, "float32"), plan.number(factor))
        other = scaled
    if input.dtype == other.dtype:
        plan.map(op, y, input, other)
    else:
        wide = y if dtype == "float32" else plan.stage(y, dtype="float32")
        plan.map(op, wide, plan.cast(input, "float32"), plan.cast(other, "float32"))


@operator()
def _add(plan: Plan, input: View, other: View | None, alpha: float) -> Planned:
    return _binary(plan, "Add", input, other, alpha)


@operator()
def _mul(plan: Plan, input: View, other: View | None, factor: float) -> Planned:
    return _binary(plan, "Mul", input, other, factor)


def add(input: Array, other: Array | float, *, alpha: float = 1, out: Array | None = None) -> Array:
    """`input + alpha * other`, broadcast. Two arrays of one dtype take one kernel."""
    if is_array(other):
        return cast(Array, call(_add, out, input, other, alpha))
    return cast(Array, call(_add, out, input, None, alpha * float(cast(float, other))))


def mul(input: Array, other: Array | float, *, out: Array | None = None) -> Array:
    """`input * other`, broadcast. Two arrays of one dtype take one kernel."""
    if is_array(other):
        return cast(Array, call(_mul, out, input, other, 1.0))
    return cast(Array, call(_mul, out, input, None, other))


@operator()
def _gelu(plan: Plan, input: View, approximate: str) -> Planned:
    if approximate not in ("none", "tanh"):
        raise ValueError(f"approximate is {approximate!r}, but must be 'none' or 'tanh'")
    y = plan.result(input.shape, common_dtype(input=input), input.order())
    yield y
    plan.map("Gelu" if approximate == "none" else "FastGelu", y, input)


def gelu(input: Array, approximate: str = "none", *, out: Array | None = None) -> Array:
    """As `torch.nn.functional.gelu`. The exact form is shipped, for 16-bit floats."""
    return cast(Array, call(_gelu, out, input, approximate))


@operator()
def _silu_and_mul(plan: Plan, input: View, other: View | None) -> Planned:
    dtype = common_dtype(input=input, other=other)
    if other is None:
        check_rank("input", input, 1)
        if input.shape[-1] % 2 != 0:
            raise ValueError(f"input has the shape {input.shape}, whose rows cannot be halved")
        half = input.shape[-1] // 2
        input, other = input.narrow(-1, 0, half), input.narrow(-1, half, half)
    y = plan.result(broadcast(input=input.shape, other=other.shape), dtype)
    yield y
    plan.map("SiluMul", y, input, other)


def silu_and_mul(input: Array, other: Array | None = None, *, out: Array | None = None) -> Array:
    """`silu(input) * other`. Without `other`, those are the two halves of each row of `input`."""
    return cast(Array, call(_silu_and_mul, out, input, other))


@operator()
def _copy(plan: Plan, input: View, dtype: str | None) -> Planned:
    y = plan.result(input.shape, dtype or input.dtype)
    yield y
    plan.copy(y, input)


def copy(input: Array, dtype: object = None, *, out: Array | None = None) -> Array:
    """A row-major copy of any view, and so also a transpose. Floats can be cast on the way.

    `dtype` is by default that of `out`, or else of `input`.
    """
    dtype = dtype or getattr(out, "dtype", None)
    return cast(Array, call(_copy, out, input, None if dtype is None else name_of(dtype)))
