"""The operators' gradients. Products, attention and convolution use rocm_ck's kernels.

The others have none for it, and use PyTorch's.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
import torch.nn.functional as F

from .._dispatch import OPERATORS, Operator, call

Tensor = Any
Gradients = Sequence[Tensor]
Function = TypeVar("Function", bound=Callable[..., Any])


class Backward(NamedTuple):
    needs: Sequence[bool]  # by argument
    grads: Sequence[Tensor]  # by result
    results: Sequence[Tensor]  # if they were kept

    @property
    def grad(self) -> Tensor:
        return self.grads[0]


class Formula(NamedTuple):
    """`function(backward, *arguments)` gives the gradients of the first arguments.

    Autograd itself sums a gradient that is broadcast, and casts it to its argument's dtype.
    """

    function: Callable[..., Gradients]
    keeps_inputs: bool
    keeps_results: bool


FORMULAS: dict[str, Formula] = {}


def _formula(
    name: str, keeps_inputs: bool = True, keeps_results: bool = False
) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        FORMULAS[name] = Formula(function, keeps_inputs, keeps_results)
        return function

    return add


def save(operator: Operator, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    ctx.formula = formula = FORMULAS[operator.name]
    ctx.arguments = [tuple(each) if isinstance(each, list) else each for each in inputs]
    ctx.places = [i for i, each in enumerate(inputs) if isinstance(each, torch.Tensor)]
    for place in ctx.places:
        ctx.arguments[place] = None
    ctx.places = ctx.places if formula.keeps_inputs else []
    results = (output,) if operator.results == 1 else output
    if operator.name in ("attention", "pool") and results[1] is not None:
        ctx.mark_non_differentiable(results[1])
        ctx.set_materialize_grads(False)
    ctx.save_for_backward(*(inputs[i] for i in ctx.places), *(results * formula.keeps_results))


def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, ...]:
    arguments, saved = list(ctx.arguments), ctx.saved_tensors
    for place, tensor in zip(ctx.places, saved, strict=False):
        arguments[place] = tensor
    needs = ctx.needs_input_grad[-len(arguments) :]
    if grads[0] is None:
        return (None,) * len(needs)
    found = ctx.formula.function(Backward(needs, grads, saved[len(ctx.places) :]), *arguments)
    return tuple(found[i] if i < len(found) and need else None for i, need in enumerate(needs))


def _call(name: str, *arguments: Any) -> Any:
    return call(OPERATORS[name], None, *arguments)


def _through(reference: Callable[..., Any], grads: Any, *tensors: Tensor) -> Gradients:
    """By computing it again with PyTorch's operators."""

    def on_given(*given: Tensor) -> Any:
        rest = iter(given)
        return reference(*(None if each is None else next(rest) for each in tensors))

    found = iter(torch.func.vjp(on_given, *(x for x in tensors if x is not None))[1](grads))
    return [None if each is None else next(found) for each in tensors]


def _by_reference(name: str, tensors: int) -> Callable[[Function], Function]:
    """For a function of the operator's arguments, of which the first are differentiable."""

    def add(reference: Function) -> Function:
        @_formula(name)
        def gradients(back: Backward, *arguments: Any) -> Gradients:
            first, rest = arguments[:tensors], arguments[tensors:]
            return _through(lambda *given: reference(*given, *rest), back.grad, *first)

        return reference

    return add


def _product(a: Tensor, b: Tensor, tf32: bool = False) -> Tensor:
    return _call("matmul", a, b, tf32)


def _rows(tensor: Tensor) -> Tensor:
    return tensor.flatten(0, -2) if tensor.dim() > 1 else tensor[None]


@_formula("matmul")
def _matmul(back: Backward, a: Tensor, b: Tensor, tf32: bool) -> Gradients:
    grad, da, db = back.grad, None, None
    right, grad = (b, grad) if b.dim() > 1 else (b[:, None], grad[..., None])
    left, grad = (a, grad) if a.dim() > 1 else (a[None], grad.unsqueeze(-2))
    if back.needs[0]:
        da = _product(grad, right.mT, tf32)
    if back.needs[1]:
        left, grad = (_rows(left), _rows(grad)) if right.dim() == 2 else (left, grad)
        db = _product(left.mT, grad, tf32)
        db = db if b.dim() > 1 else db[..., 0]
    return da, db


@_formula("addmm")
def _addmm(back: Backward, _: Tensor, a: Tensor, b: Tensor, beta: float, alpha: float) -> Gradients:
    grad = back.grad if alpha == 1 else back.grad * alpha
    return (
        back.grad if beta == 1 else back.grad * beta,
        _product(grad, b.mT) if back.needs[1] else None,
        _product(a.mT, grad) if back.needs[2] else None,
    )


def _before_activation(activation: str, grad: Tensor, sums: Tensor) -> Tensor:
    def swiglu(x: Tensor) -> Tensor:
        return F.silu(x[..., 0::2]) * x[..., 1::2]

    return _through(swiglu if activation == "swiglu" else getattr(F, activation), grad, sums)[0]


@_formula("linear")
def _linear(back: Backward, x: Tensor, w: Tensor, bias: Tensor, activation: str) -> Gradients:
    grad = back.grad
    if activation is not None:
        grad = _before_activation(activation, grad, _call("linear", x, w, bias, None))
    columns, matrix = (grad, w) if w.dim() == 2 else (grad[..., None], w[None])
    return (
        _product(columns, matrix) if back.needs[0] else None,
        _product(_rows(columns).mT, _rows(x)) if back.needs[1] else None,
        grad,
    )


@_formula("contract")
def _contract(back: Backward, a: Tensor, b: Tensor, equation: str) -> Gradients:
    inputs, output = equation.split("->")
    first, second = inputs.split(",")
    if b is None:
        return _through(lambda x: torch.einsum(f"{first}->{output}", x), back.grad, a)
    # A diagonal, a sum within one operand, or broadcasting makes a gradient more than a product.
    has_diagonal = len(set(first)) < len(first) or len(set(second)) < len(second)
    has_sum = any((first + second + output).count(label) == 1 for label in first + second)
    shared = [label for label in first if label in second]
    is_broadcast = any(a.shape[first.index(x)] != b.shape[second.index(x)] for x in shared)
    if has_diagonal or has_sum or is_broadcast:
        return _through(lambda x, y: torch.einsum(equation, x, y), back.grad, a, b)
    return (
        _call("contract", back.grad, b, f"{output},{second}->{first}") if back.needs[0] else None,
        _call("contract", a, back.grad, f"{first},{output}->{second}") if back.needs[1] else None,
    )


@_formula("attention", keeps_results=True)
def _attention(back: Backward, *arguments: Any) -> Gradients:
    q, k, v, bias, *_, layout, scale, window, top_left, _, _, _, deterministic, kept = arguments

    def in_float32(q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
        q, k, v = (x.transpose(1, 2) if layout == "bshd" else x for x in (q, k, v))
        queries, keys = q.shape[-2], k.shape[-2]
        seen = q.new_ones(queries, keys, dtype=torch.bool)
        diagonal = 0 if top_left else keys - queries
        seen = seen.triu(diagonal - window[0]) if window[0] >= 0 else seen
        seen = seen.tril(diagonal + window[1]) if window[1] >= 0 else seen
        mask = torch.where(seen, 0.0 if bias is None else bias, -torch.inf)
        grouped = min(q.dim(), k.dim()) > 2 and q.shape[-3] > k.shape[-3]
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            y = F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=bool(grouped))
        return y.transpose(1, 2) if layout == "bshd" else y

    if q.dtype == torch.float32:
        return _through(in_float32, back.grad, q, k, v, bias)
    result, lse = back.results
    if not kept:
        lse = _call("attention", *arguments[:-1], True)[1]
    deterministic = deterministic or torch.are_deterministic_algorithms_enabled()
    options = (*arguments[:-2], deterministic, back.needs[3])
    found: Gradients = _call("attention_backward", back.grad, result, lse, *options)
    return found


@_formula("convolution")
def _convolution(
    back: Backward, x: Tensor, w: Tensor, bias: Tensor, residual: Tensor, *options: Any
) -> Gradients:
    *geometry, activation = options
    grad, dx, dw, spatial = back.grad, None, None, w.dim() - 2
    if activation is not None:
        sums = _call("convolution", x, w, bias, residual, *geometry, None)
        grad = _before_activation(activation, grad, sums)
    if back.needs[0]:
        dx = _call("convolution_backward_data", grad, w, None, tuple(x.shape[-spatial:]), *geometry)
    if back.needs[1]:
        dw = _call("convolution_backward_weight", x, grad, tuple(w.shape), *geometry)
    return dx, dw, grad.movedim(-spatial - 1, -1), grad


@_formula("convolution_backward_data")
def _transposed_convolution(
    back: Backward, x: Tensor, w: Tensor, bias: Tensor, size: Sequence[int], *geometry: Any
) -> Gradients:
    dx, dw = None, None
    if back.needs[0]:
        dx = _call("convolution", back.grad, w, None, None, *geometry, None)
    if back.needs[1]:
        dw = _call("convolution_backward_weight", back.grad, x, tuple(w.shape), *geometry)
    return dx, dw, back.grad.movedim(-len(size) - 1, -1)


@_formula("softmax", keeps_inputs=False, keeps_results=True)
def _softmax(back: Backward, _: None, dim: int, dtype: str) -> Gradients:
    (y,) = back.results
    return (torch._softmax_backward_data(back.grad, y, dim, y.dtype),)


@_formula("layer_norm")
def _layer_norm(
    back: Backward, x: Tensor, weight: Tensor, bias: Tensor, shape: Sequence[int], eps: float
) -> Gradients:
    weight, bias = (None if each is None else each.to(x.dtype) for each in (weight, bias))
    _, mean, rstd = torch.native_layer_norm(x, shape, weight, bias, eps)
    given = (back.grad, x, shape, mean, rstd, weight, bias, list(back.needs[:3]))
    found: Gradients = torch.ops.aten.native_layer_norm_backward(*given)
    return found


@_formula("rms_norm")
def _rms_norm(
    back: Backward, x: Tensor, weight: Tensor, shape: Sequence[int], eps: float
) -> Gradients:
    aten, dims = torch.ops.aten, list(range(-len(shape), 0))
    if x.is_cuda and hasattr(aten, "_fused_rms_norm_backward"):
        weight = None if weight is None else weight.to(x.dtype)
        rstd = aten._fused_rms_norm(x, shape, weight, eps)[1]
        needs = list(back.needs[:2])
        found: Gradients = aten._fused_rms_norm_backward(back.grad, x, shape, rstd, weight, needs)
        return found
    wide, grad = x.float(), back.grad.float()
    rstd = torch.rsqrt(wide.square().mean(dims, keepdim=True) + eps)
    normed, weighted = wide * rstd, grad if weight is None else grad * weight
    return rstd * (weighted - normed * (weighted * normed).mean(dims, keepdim=True)), grad * normed


@_formula("add_layer_norm", keeps_results=True)
def _add_layer_norm(
    back: Backward, x: Tensor, _: Tensor, weight: Tensor, bias: Tensor, eps: float
) -> Gradients:
    inner = back._replace(needs=(True, *back.needs[2:]))
    dx, *others = _layer_norm(inner, back.results[1], weight, bias, x.shape[-1:], eps)
    return (*[dx + back.grads[1]] * 2, *others)


@_formula("add_rms_norm", keeps_results=True)
def _add_rms_norm(back: Backward, x: Tensor, _: Tensor, weight: Tensor, eps: float) -> Gradients:
    inner = back._replace(needs=(True, *back.needs[2:]))
    dx, dw = _rms_norm(inner, back.results[1], weight, x.shape[-1:], eps)
    return (*[dx + back.grads[1]] * 2, dw)


@_formula("add", keeps_inputs=False)
def _add(back: Backward, _: None, other: None, alpha: float) -> Gradients:
    return back.grad, back.grad * alpha if back.needs[1] and alpha != 1 else back.grad


@_formula("mul")
def _mul(back: Backward, x: Tensor, other: Tensor, factor: float) -> Gradients:
    grad = back.grad if factor == 1 else back.grad * factor
    return grad if other is None else grad * other, grad * x if back.needs[1] else None


@_formula("copy", keeps_inputs=False)
def _copy(back: Backward, _: None, dtype: str) -> Gradients:
    return (back.grad,)


@_formula("gelu")
def _gelu(back: Backward, x: Tensor, approximate: str) -> Gradients:
    return (torch.ops.aten.gelu_backward(back.grad, x, approximate=approximate),)


@_formula("embedding")
def _embedding(back: Backward, ids: Tensor, table: Tensor, padding: int | None) -> Gradients:
    rows = table.shape[0]
    skipped = -1 if padding is None else padding % rows
    inside = (ids >= 0) & (ids < rows)
    grad, ids = back.grad * inside[..., None], ids * inside
    return None, torch.ops.aten.embedding_dense_backward(grad, ids, rows, skipped, False)


@_formula("rotary_embedding")
def _rotary_embedding(
    back: Backward, _: Tensor, positions: Tensor, cos: Tensor, sin: Tensor, *options: Any
) -> Gradients:
    if back.needs[2] or back.needs[3]:
        raise RuntimeError("rotary_embedding has no gradient for its tables")
    back_again = (-positions, None, None) if cos is None else (positions, cos, -sin)
    return (_call("rotary_embedding", back.grad, *back_again, *options),)


@_by_reference("silu_and_mul", 2)
def _silu_and_mul(x: Tensor, other: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1) if other is None else (x, other)
    return F.silu(gate) * up


@_by_reference("reduce", 1)
def _reduce(x: Tensor, op: str, dims: Sequence[int], keepdim: bool, dtype: str | None) -> Tensor:
    if op == "Sum":
        return x.sum(dims or None, keepdim, dtype=dtype and getattr(torch, dtype))
    return (x if op == "Max" else x.abs()).amax(dims, keepdim)


@_by_reference("pool", 1)
def _pool(x: Tensor, op: str, *options: Any) -> Tensor:
    window, stride, padding, dilation, ceil_mode, count_include_pad, _ = options
    pool = getattr(F, f"{'max' if op == 'Max' else 'avg'}_pool{len(window)}d")
    last = (dilation, ceil_mode) if op == "Max" else (ceil_mode, count_include_pad)
    return pool(x.float(), window, stride, padding, *last).to(x.dtype)


@_by_reference("unfold", 1)
def _unfold(x: Tensor, *options: Any) -> Tensor:
    window, stride, padding, dilation = options
    return F.unfold(x, window, dilation, padding, stride)
