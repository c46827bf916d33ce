"""The operators as PyTorch's custom ops, and the choice of how much of PyTorch a call needs.

Its dispatcher costs several times what a launch does, so a plain eager call goes around it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from .. import _native
from .._dispatch import OPERATORS, Operator, start
from .._dtypes import name_of
from .._plan import Plan, Varying
from .._view import View
from . import _gradients

_SCHEMA_TYPES = {"View": "Tensor", "Varying": "Tensor", "Shape": "SymInt[]", "int": "SymInt"}
_PLAIN = (torch.Tensor, torch.nn.Parameter)

# Under autocast, how many of the first arguments go to its dtype. For some on a GPU, to float32.
_LOWERED = {"matmul": 2, "addmm": 3, "linear": 3, "contract": 2, "attention": 4, "convolution": 4}
_LOWERED["convolution_backward_data"] = 3
_WIDENED = {"softmax": 1, "layer_norm": 3}


def _run(operator: Operator, out: Any, arguments: Sequence[Any]) -> Any:
    if operator.varying:
        arguments = list(arguments)
        for index in operator.varying:
            if arguments[index] is not None:
                if arguments[0].is_cuda and torch.cuda.is_current_stream_capturing():
                    raise RuntimeError("dropout cannot be captured: every replay would drop alike")
                arguments[index] = Varying(arguments[index].item())
    return _native.call(operator, out, *arguments)


def _as_returned(operator: Operator, like: Any, results: Sequence[Any]) -> Any:
    """A custom op gives an empty tensor for a result that was not asked for."""
    filled = tuple(like.new_empty(0) if each is None else each for each in results)
    return filled[0] if operator.results == 1 else filled


def _implementation(operator: Operator, *given: Any) -> Any:
    results = _run(operator, None, [tuple(x) if isinstance(x, list) else x for x in given])
    return _as_returned(operator, given[0], [results] if operator.results == 1 else results)


def _fake(operator: Operator, *given: Any) -> Any:
    """The real planner makes the results, so their strides cannot differ."""
    arguments = [
        View(index, 0, each.shape, each.stride(), name_of(each.dtype))
        if isinstance(each, torch.Tensor)
        else (tuple(each) if isinstance(each, list) else each)
        for index, each in enumerate(given)
    ]
    plan = Plan(0)
    results, _ = start(operator, plan, arguments)
    made = (
        given[0].new_empty_strided(each.shape, each.strides, dtype=getattr(torch, each.dtype))
        for each in plan.allocations
    )
    return _as_returned(operator, given[0], [each and next(made) for each in results])


def _schema(operator: Operator) -> str:
    parameters = []
    for index, (name, kind, is_optional) in enumerate(operator.parameters):
        text = f"Tensor(a{index}!)" if kind == "Written" else _SCHEMA_TYPES.get(kind, kind)
        parameters.append(f"{text}{'?' if is_optional else ''} {name}")
    results = ", ".join(["Tensor"] * operator.results)
    return f"({', '.join(parameters)}) -> {results if operator.results == 1 else f'({results})'}"


def _register(operator: Operator) -> None:
    op = torch.library.custom_op(
        f"rocm_ck::{operator.name}",
        lambda *given: _implementation(operator, *given),
        mutates_args=[operator.parameters[index].name for index in operator.written],
        schema=_schema(operator),
    )
    op.register_fake(lambda *given: _fake(operator, *given))
    if operator.name in _gradients.FORMULAS:
        op.register_autograd(_gradients.backward, setup_context=partial(_gradients.save, operator))


for _operator in OPERATORS.values():
    _register(_operator)


class _Differentiable(torch.autograd.Function):
    """What the custom op's autograd does, without the dispatcher."""

    @staticmethod
    def forward(ctx: Any, operator: Operator, *inputs: Any) -> Any:
        output = _run(operator, None, inputs)
        _gradients.save(operator, ctx, inputs, output)
        return output

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, *_gradients.backward(ctx, *grads)


def _autocast(operator: Operator, arguments: Sequence[Any]) -> Sequence[Any]:
    device = arguments[0].device.type
    if device == "meta" or not torch.is_autocast_enabled(device):
        return arguments
    if operator.name in _LOWERED:
        count, dtype = _LOWERED[operator.name], torch.get_autocast_dtype(device)
    elif operator.name in _WIDENED and device != "cpu":
        count, dtype = _WIDENED[operator.name], torch.float32
    else:
        return arguments
    eligible = (torch.float32, torch.float16, torch.bfloat16)
    cast = [x.to(dtype) if getattr(x, "dtype", None) in eligible else x for x in arguments[:count]]
    return (*cast, *arguments[count:])


def _through_dispatcher(operator: Operator, out: Any, arguments: Sequence[Any]) -> Any:
    results = getattr(torch.ops.rocm_ck, operator.name).default(*arguments)
    if out is None:
        return results
    first = results if operator.results == 1 else results[0]
    if out.shape != first.shape:
        raise ValueError(
            f"out has the shape {tuple(out.shape)}, but must have {tuple(first.shape)}"
        )
    if out.dtype != first.dtype:
        raise TypeError(f"out is {out.dtype}, but the result is {first.dtype}")
    out.copy_(first)
    return out if operator.results == 1 else (out, *results[1:])


def _mark_written(operator: Operator, out: Any, arguments: Sequence[Any]) -> None:
    """So that autograd notices if it had saved one of them."""
    for each in (out, *(arguments[index] for index in operator.written)):
        if isinstance(each, torch.Tensor) and not each.is_inference():
            torch.autograd.graph.increment_version(each)


def call(operator: Operator, out: Any, arguments: Sequence[Any]) -> Any:
    if out is None and torch._C._is_any_autocast_enabled():
        arguments = _autocast(operator, arguments)
    if torch.compiler.is_compiling():
        return _through_dispatcher(operator, out, arguments)
    is_watched = (
        torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
        or arguments[0].is_meta
    )
    needs_gradient = False
    for index in operator.tensors:
        each = arguments[index]
        if type(each) in _PLAIN and not each.is_neg():
            needs_gradient = needs_gradient or each.requires_grad
        elif each is not None and isinstance(each, torch.Tensor):
            is_watched, needs_gradient = True, needs_gradient or each.requires_grad
    if torch.is_grad_enabled():
        if out is not None and (needs_gradient or getattr(out, "requires_grad", False)):
            raise RuntimeError("out= has no gradient, but an argument requires one")
        if needs_gradient and not is_watched and operator.name in _gradients.FORMULAS:
            return _Differentiable.apply(operator, *arguments)
        is_watched = is_watched or needs_gradient
    if is_watched:
        return _through_dispatcher(operator, out, arguments)
    if out is not None or operator.written:
        _mark_written(operator, out, arguments)
    return _run(operator, out, arguments)


def _call_undeclared(operator: Operator, arguments: Sequence[Any]) -> Any:
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in arguments):
        raise RuntimeError(
            f"the operation {operator.name} has no gradient: call it under torch.no_grad(), "
            "or in a torch.autograd.Function"
        )
    _mark_written(operator, None, arguments)
    return _native.call(operator, None, *arguments)


def call_undeclared(operator: Operator, arguments: Sequence[Any]) -> Any:
    """For an `Operation`, which is no custom op, so that a compiled graph breaks around it."""
    if torch.compiler.is_compiling():
        return torch.compiler.disable(_call_undeclared)(operator, arguments)
    return _call_undeclared(operator, arguments)
