"""Matrix products."""

from __future__ import annotations

from math import prod
from typing import cast

from ._arrays import Array
from ._checks import check_broadcast, check_rank, check_shape, choose, common_dtype
from ._dispatch import Planned, call, operator
from ._dtypes import FP8, HALVES, name_of
from ._plan import Plan
from ._view import View, broadcast

_WHOLE_DEPTH = 2**31 - 1  # as a group size: one scale, whatever k is
_ACTIVATIONS = {None: "", "relu": "Relu", "gelu": "Gelu", "swiglu": "Swiglu"}


def _layout(matrix: View, usual: str) -> str | None:
    """None if no kernel can follow its strides."""
    for layout in (usual, "Col" if usual == "Row" else "Row"):
        inner, outer = (-1, -2) if layout == "Row" else (-2, -1)
        if matrix.is_contiguous_along(inner) and (
            matrix.shape[outer] <= 1 or matrix.strides[outer] >= matrix.shape[inner]
        ):
            return layout
    return None


def _laid_out(plan: Plan, matrix: View, usual: str, only: bool = False) -> tuple[View, str]:
    layout = _layout(matrix, usual)
    if layout is not None and (layout == usual or not only):
        return matrix, layout
    return plan.packed(matrix) if usual == "Row" else plan.packed(matrix.swap()).swap(), usual


def gemm(
    plan: Plan,
    a: View,
    b: View,
    c: View,
    epilogue: str = "",
    addend: View | None = None,
    **scalars: float,
) -> None:
    """c is packed, and the batches of the others are broadcast to its own."""
    batch = c.shape[:-2]
    count, (m, k), n = prod(batch), a.shape[-2:], b.shape[-1]
    a, b = a.expand((*batch, m, k)), b.expand((*batch, k, n))
    addend = addend and addend.expand(c.shape)

    def with_one_batch(view: View) -> View:
        if not any(view.strides[:-2]):
            return view.restride(view.shape[-2:], view.strides[-2:])
        return plan.read_as(view, count, *view.shape[-2:])

    # With one rhs for all, the batch is only more rows.
    rows = a.reshape((count * m, k)) if not any(b.strides[:-2]) else None
    added = addend and addend.reshape((count * m, n))
    if rows and (added or not addend):
        a, addend, c = rows, added, plan.write_as(c, count * m, c.shape[-1])
    else:
        a, addend = with_one_batch(a), addend and with_one_batch(addend)
        c = plan.write_as(c, count, *c.shape[-2:])
    # Biases and activations are shipped for a linear layer's layouts alone.
    is_layer = epilogue not in ("", "Scale AddScaled")
    a, a_layout = _laid_out(plan, a, "Row", is_layer)
    b, b_layout = _laid_out(plan, with_one_batch(b), "Col", is_layer)
    fields = {"dtype": c.dtype, "a_layout": a_layout, "b_layout": b_layout, "epilogue": epilogue}
    plan.run("gemm", fields, A=a, B=b, C=c, D0=addend, **scalars)
    given = {"A": a, "B": b, "C": c, "D0": addend}
    plan.divide_batch(
        c.shape[0] if c.rank == 3 else 1, *(n for n, v in given.items() if v and v.rank == 3)
    )


def _check_depth(first: str, a: View, second: str, b: View, dim: int) -> None:
    if a.shape[-1] != b.shape[dim]:
        raise ValueError(
            f"{first} {a.shape} and {second} {b.shape} cannot be multiplied: "
            f"{a.shape[-1]} is not {b.shape[dim]}"
        )


@operator()
def _matmul(plan: Plan, input: View, other: View, tf32: bool) -> Planned:
    dtype = common_dtype(input=input, other=other)
    check_rank("input", input, 1)
    check_rank("other", other, 1)
    _check_depth("input", input, "other", other, -min(other.rank, 2))
    a = input if input.rank > 1 else input.insert(0)
    b = other if other.rank > 1 else other.insert(1)
    batch = broadcast(**{"input's batch": a.shape[:-2], "other's": b.shape[:-2]})
    columns = other.shape[-1:] if other.rank > 1 else ()
    result = plan.result((*batch, *input.shape[-2:-1], *columns), dtype)
    yield result
    c = plan.write_as(result, *batch, a.shape[-2], b.shape[-1])
    if tf32 and dtype == "float32":
        a, b, c = (
            plan.read_as(each.expand((*batch, *each.shape[-2:])), prod(batch), *each.shape[-2:])
            for each in (a, b, c)
        )
        plan.run("gemm_tf32", {}, a=a, b=b, c=c)
    else:
        gemm(plan, a, b, c)


def matmul(input: Array, other: Array, *, tf32: bool = False, out: Array | None = None) -> Array:
    """The matrix product, with vectors and batches as in `torch.matmul`.

    With `tf32`, float32 operands may lose all but 10 bits of their fractions, which is faster.
    """
    return cast(Array, call(_matmul, out, input, other, tf32))


def _require_rank(rank: int, first: object, second: object) -> None:
    a, b = getattr(first, "shape", ()), getattr(second, "shape", ())
    if len(a) != rank or len(b) != rank or (rank == 3 and a[:1] != b[:1]):
        wanted = "matrices" if rank == 2 else "equal batches of matrices"
        raise ValueError(f"the operands must be {wanted}, not {tuple(a)} and {tuple(b)}")


def mm(input: Array, mat2: Array, *, out: Array | None = None) -> Array:
    """The product of [m, k] and [k, n]."""
    _require_rank(2, input, mat2)
    return cast(Array, call(_matmul, out, input, mat2, False))


def bmm(input: Array, mat2: Array, *, out: Array | None = None) -> Array:
    """The products of [batch, m, k] and [batch, k, n]."""
    _require_rank(3, input, mat2)
    return cast(Array, call(_matmul, out, input, mat2, False))


@operator()
def _addmm(plan: Plan, input: View, mat1: View, mat2: View, beta: float, alpha: float) -> Planned:
    dtype = common_dtype(input=input, mat1=mat1, mat2=mat2)
    _check_depth("mat1", mat1, "mat2", mat2, -2)
    shape = (*mat1.shape[:-1], mat2.shape[-1])
    check_broadcast("input", input, shape)
    c = plan.result(shape, dtype)
    yield c
    if dtype in HALVES:
        gemm(plan, mat1, mat2, c, "Scale AddScaled", input, alpha=alpha, beta=beta)
        return
    fields = {"dtype": dtype, "equation": "mk,kn->mn" if c.rank == 2 else "bmk,bkn->bmn"}
    addend = input.expand(shape)
    plan.run("contraction", fields, a=mat1, b=mat2, c=c, addend=addend, alpha=alpha, beta=beta)


def addmm(
    input: Array,
    mat1: Array,
    mat2: Array,
    *,
    beta: float = 1,
    alpha: float = 1,
    out: Array | None = None,
) -> Array:
    """`beta * input + alpha * (mat1 @ mat2)`. With a `beta` of 0, `input` may hold NaN."""
    _require_rank(2, mat1, mat2)
    return cast(Array, call(_addmm, out, input, mat1, mat2, beta, alpha))


def baddbmm(
    input: Array,
    batch1: Array,
    batch2: Array,
    *,
    beta: float = 1,
    alpha: float = 1,
    out: Array | None = None,
) -> Array:
    """`addmm` for batches of matrices."""
    _require_rank(3, batch1, batch2)
    return cast(Array, call(_addmm, out, input, batch1, batch2, beta, alpha))


@operator()
def _linear(
    plan: Plan, input: View, weight: View, bias: View | None, activation: str | None
) -> Planned:
    dtype = common_dtype(input=input, weight=weight, bias=bias)
    check_rank("input", input, 1)
    check_rank("weight", weight, 1, 2)
    _check_depth("input", input, "weight", weight, -1)
    last = choose("activation", _ACTIVATIONS, activation)
    rows, features = input.shape[:-1], weight.shape[:-1]
    check_broadcast("bias", bias, (*rows, *features))
    if last == "Swiglu":
        if bias or weight.rank != 2 or weight.shape[0] % 2 != 0:
            raise ValueError(f"swiglu takes no bias, and weights in pairs of rows: {weight.shape}")
        features = (weight.shape[0] // 2,)
    y = plan.result((*rows, *features), dtype)
    yield y
    m, n = prod(rows), prod(weight.shape[:-1])
    a = plan.read_as(input, m, input.shape[-1])
    b = weight.swap() if weight.rank == 2 else weight.insert(1)
    c = plan.write_as(y, m, prod(features))
    addend = bias and plan.read_as(bias.expand(y.shape), m, n)
    if addend is None and last in ("Relu", "Gelu"):
        addend = plan.constant(0, dtype, n)
    if addend is None:
        gemm(plan, a, b, c, last)
    elif dtype == "float32" and not last:
        product = plan.temporary(c.shape, dtype)
        gemm(plan, a, b, product)
        plan.map("Add", c, product, addend)
    elif not last and (_layout(a, "Row"), _layout(b, "Col")) != ("Row", "Col"):
        gemm(plan, a, b, c, "Scale AddScaled", addend)
    else:
        gemm(plan, a, b, c, f"Add {last}", addend)


def linear(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    activation: str | None = None,
    out: Array | None = None,
) -> Array:
    """`input @ weight.T + bias`, as `torch.nn.functional.linear`.

    Args:
        activation: "relu" or "gelu", fused for 16-bit floats. Or "swiglu", for a weight whose rows
            are a gate's and an up projection's in turn: the result then has half the features.
    """
    return cast(Array, call(_linear, out, input, weight, bias, activation))


def _scale_fields(side: str, scale: View, lines: int, k: int) -> tuple[dict[str, object], View]:
    """How a scale of [lines, groups] is shared, which its shape says."""
    if scale.size == 1:
        scale = scale.restride((lines, 1), (0, 0))
    forms = [(_WHOLE_DEPTH, 1), (128, 1 if side == "a" else 128)]
    if scale.dtype == "float8_e8m0fnu":
        forms = [(32, 1)]
    shapes = {form: (-(-lines // form[1]), max(-(-k // form[0]), 1)) for form in forms}
    for (group, block), shape in shapes.items():
        if scale.shape == shape:
            names = (f"{side}_scale_dtype", f"{side}_group_size", f"{side}_block_size")
            return dict(zip(names, (scale.dtype, group, block), strict=True)), scale
    step = 1 if side == "a" else -1
    wanted = " or ".join(str(shape[::step]) for shape in shapes.values())
    raise ValueError(f"scale_{side} has the shape {scale.shape[::step]}, but must have {wanted}")


@operator()
def _scaled_mm(
    plan: Plan,
    mat_a: View,
    mat_b: View,
    scale_a: View | None,
    scale_b: View | None,
    out_dtype: str | None,
) -> Planned:
    dtype = common_dtype(("int8", *FP8, "float4_e2m1fn_x2"), mat_a=mat_a, mat_b=mat_b)
    _check_depth("mat_a", mat_a, "mat_b", mat_b, 0)
    if (scale_a is None) != (scale_b is None):
        raise ValueError("give both scale_a and scale_b, or neither")
    usual = "int32" if dtype == "int8" and scale_a is None else "bfloat16"
    c = plan.result((mat_a.shape[0], mat_b.shape[1]), out_dtype or usual)
    yield c
    a, b = _laid_out(plan, mat_a, "Row", True)[0], _laid_out(plan, mat_b, "Col", True)[0]
    if dtype == "float4_e2m1fn_x2":
        a, b = a.unpack(1, "nibble_float"), b.unpack(0, "nibble_float")
    fields: dict[str, object] = {"a_dtype": a.dtype, "b_dtype": b.dtype, "c_dtype": c.dtype}
    fields["acc_dtype"] = "int32" if dtype == "int8" else "float32"
    if scale_a and scale_b:
        (m, k), n = a.shape, b.shape[1]
        of_a, scale_a = _scale_fields("a", scale_a, m, k)
        of_b, scale_b = _scale_fields("b", scale_b.swap() if scale_b.rank == 2 else scale_b, n, k)
        fields |= of_a | of_b
        if of_b["b_block_size"] == 128 and k <= 128:  # then both forms of scale_a look alike
            fields["a_group_size"] = 128
        scale_b = scale_b.swap()
    plan.run("gemm", fields, A=a, B=b, C=c, A_scale=scale_a, B_scale=scale_b)


def scaled_mm(
    mat_a: Array,
    mat_b: Array,
    scale_a: Array | None = None,
    scale_b: Array | None = None,
    *,
    out_dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The product of [m, k] and [k, n] in int8, fp8 or fp4. `mat_b` is best column-major.

    Args:
        scale_a, scale_b: In float32: one number each; [m, 1] and [1, n]; or [m, k / 128] and
            [k / 128, n / 128]. For the MX formats, in float8_e8m0fnu: [m, k / 32] and [k / 32, n].
        out_dtype: By default that of `out`, or int32 for int8 without scales, or bfloat16.
    """
    _require_rank(2, mat_a, mat_b)
    dtype = out_dtype or getattr(out, "dtype", None)
    name = None if dtype is None else name_of(dtype)
    return cast(Array, call(_scaled_mm, out, mat_a, mat_b, scale_a, scale_b, name))


@operator()
def _linear_int4(
    plan: Plan, input: View, weight: View, scales: View, zero_points: View | None
) -> Planned:
    dtype = common_dtype(HALVES, input=input, scales=scales, zero_points=zero_points)
    common_dtype(("uint8", "int8"), weight=weight)
    check_rank("input", input, 1)
    check_rank("weight", weight, 2, 2)
    n, k = weight.shape[0], input.shape[-1]
    check_shape("weight", weight, (n, (k + 1) // 2))
    check_shape("scales", scales, (n, (k + 127) // 128))
    check_shape("zero_points", zero_points, scales.shape)
    y = plan.result((*input.shape[:-1], n), dtype)
    yield y
    m = prod(input.shape[:-1])
    b = _laid_out(plan, weight.swap(), "Col", True)[0].unpack(0, "nibble_int")
    fields = {"dtype": dtype, "b_dtype": b.dtype, "b_scale_dtype": dtype, "b_group_size": 128}
    plan.run(
        "gemm",
        {**fields, "zero_points": zero_points is not None},
        A=_laid_out(plan, plan.read_as(input, m, k), "Row", True)[0],
        B=b.narrow(0, 0, k),
        C=plan.write_as(y, m, n),
        B_scale=scales.swap(),
        zero_points=zero_points and zero_points.swap(),
    )


def linear_int4(
    input: Array,
    weight: Array,
    scales: Array,
    zero_points: Array | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """`linear` with the weights `(weight - zero_points) * scales`.

    Args:
        weight: [n, k / 2] bytes, each with two numbers from -8 to 7, the first in its low half.
        scales, zero_points: [n, k / 128], in the input's dtype.
    """
    return cast(Array, call(_linear_int4, out, input, weight, scales, zero_points))


@operator()
def _grouped_mm(plan: Plan, mat_a: View, mat_b: View, offs: View) -> Planned:
    dtype = common_dtype(HALVES, mat_a=mat_a, mat_b=mat_b)
    check_rank("mat_a", mat_a, 2, 2)
    check_rank("mat_b", mat_b, 3, 3)
    _check_depth("mat_a", mat_a, "mat_b", mat_b, 1)
    groups = mat_b.shape[0]
    check_shape("offs", offs, (groups,))
    c = plan.result((mat_a.shape[0], mat_b.shape[2]), dtype)
    yield c
    starts = plan.fill(plan.temporary((groups + 1,), "int32"), 0)
    plan.copy(starts.narrow(0, 1, groups), plan.cast(offs, "int32"))
    a, b = _laid_out(plan, mat_a, "Row", True)[0], _laid_out(plan, mat_b, "Col", True)[0]
    plan.run("gemm", {"dtype": dtype, "grouped": True}, A=a, B=b, C=c, offsets=starts)


def grouped_mm(mat_a: Array, mat_b: Array, *, offs: Array, out: Array | None = None) -> Array:
    """Multiplies each group of the rows of [m, k] by its own matrix of [groups, k, n].

    Args:
        offs: Where each group ends. Rows after the last one are not written.
    """
    return cast(Array, call(_grouped_mm, out, mat_a, mat_b, offs))
