"""From a call to its program: checks the arguments, plans, and prepares each step."""

from __future__ import annotations

import operator as builtin
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._arrays import Placeholder, describe, find_reader, kind_of
from ._plan import SCRATCH, Allocation, Plan, Step, Varying
from ._view import View

if TYPE_CHECKING:
    from ._library import Handle

Results = tuple[View | None, ...]
Planned = Iterator[View | Results]
Written = View  # in a planner's signature: an argument that it writes

_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    "int": builtin.index,
    "float": float,
    "bool": bool,
    "Shape": lambda values: tuple(builtin.index(value) for value in values),
}


class Parameter(NamedTuple):
    name: str
    kind: str  # View, Written, Varying, int, float, bool, str or Shape
    is_optional: bool


class Operator:
    """A planner is a generator. It checks shapes, yields its results, and then adds its steps.

    Up to the `yield` it also runs on PyTorch's symbolic sizes. Its first argument is an array.
    """

    def __init__(
        self,
        name: str,
        planner: Callable[..., Planned],
        parameters: Sequence[Parameter],
        results: int,
    ) -> None:
        self.name, self.planner, self.parameters, self.results = name, planner, parameters, results
        kinds = [each.kind for each in parameters]
        self.tensors = tuple(i for i, kind in enumerate(kinds) if kind in ("View", "Written"))
        self.written = tuple(i for i, kind in enumerate(kinds) if kind == "Written")
        self.varying = tuple(i for i, kind in enumerate(kinds) if kind == "Varying")


OPERATORS: dict[str, Operator] = {}


def operator(results: int = 1) -> Callable[[Callable[..., Planned]], Operator]:
    """Declares an operator by its planner's signature, whose annotations must be strings."""

    def declare(planner: Callable[..., Planned]) -> Operator:
        parameters = [
            Parameter(name, text.removesuffix(" | None"), text.endswith(" | None"))
            for name, text in planner.__annotations__.items()
            if name not in ("plan", "return")
        ]
        name = planner.__name__.lstrip("_")
        OPERATORS[name] = Operator(name, planner, parameters, results)
        return OPERATORS[name]

    return declare


def call(operator: Operator, out: Any, *arguments: Any) -> Any:
    # Written out, and with a plain import, so that it is quick and torch.compile can follow it.
    if "torch" in sys.modules and isinstance(arguments[0], sys.modules["torch"].Tensor):
        import rocm_ck.torch._ops as ops

        return ops.call(operator, out, arguments)
    return call_directly(operator, out, *arguments)


def call_directly(operator: Operator, out: Any, *arguments: Any) -> Any:
    if isinstance(arguments[0], Placeholder):
        return _ask(operator, out, arguments)
    return _native.call(operator, out, *arguments)


def _convert(parameter: Parameter, value: Any, view: View | None, index: int) -> object:
    if value is None and parameter.is_optional:
        return None
    if (parameter.kind in ("View", "Written")) != (view is not None):
        wanted = "an array" if view is None else f"of the type {parameter.kind}"
        raise TypeError(f"{parameter.name} must be {wanted}, not {type(value).__name__}")
    if parameter.kind == "Varying":
        varying = Varying(value)
        varying.index = index
        return varying
    try:
        return view or _CONVERSIONS.get(parameter.kind, lambda same: same)(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{parameter.name} is {value!r}: {error}") from None


def _read(operator: Operator, values: Sequence[Any]) -> tuple[list[Any], str]:
    """`out` and the planner's arguments, which are the values from 1 on, and their device."""
    converted = []
    devices: dict[str, str] = {}
    parameters = (Parameter("out", "Written", True), *operator.parameters)
    for index, (parameter, value) in enumerate(zip(parameters, values, strict=True), 1):
        found = describe(value, index)
        converted.append(_convert(parameter, value, found.view if found else None, index))
        if found is not None:
            devices.setdefault(found.device, parameter.name)
            if found.is_read_only and parameter.kind == "Written":
                raise ValueError(f"{parameter.name} is read-only")
    if len(devices) > 1:
        raise ValueError(", but ".join(f"{name} is on {on}" for on, name in devices.items()))
    return converted, next(iter(devices))


def start(operator: Operator, plan: Plan, arguments: Sequence[object]) -> tuple[Results, Planned]:
    """The results, and the rest of the planner."""
    planned = operator.planner(plan, *arguments)
    results = next(planned)
    return (results,) if isinstance(results, View) else results, planned


def _plan(operator: Operator, converted: Sequence[Any], any_order: bool) -> tuple[Plan, Results]:
    plan = Plan(1 + len(converted), converted[0], any_order)
    results, rest = start(operator, plan, converted[1:])
    ends = tuple(each and plan.destination(each) for each in results)
    if operator.written or any(each and each.size > 0 for each in results):
        next(rest, None)
        plan.finish()
    return plan, ends


def _create(step: Step) -> Handle:
    """Bound to made-up addresses that promise no more alignment than later calls will have."""
    from ._library import Handle

    handle = Handle(step.operation, step.fields)
    buffers = list(dict.fromkeys(view.buffer for view in step.tensors.values()))
    for name, view in step.tensors.items():
        handle.bind(name, view, (1 + buffers.index(view.buffer) << 42) + 16 + view.offset)
    for name, value in step.scalars.items():
        handle.set(name, value)
    return handle


class Program(NamedTuple):
    """See program.hpp."""

    allocators: tuple[Callable[[], object], ...]
    results: tuple[object, ...]
    stream: Callable[[], int] | None
    finish: Callable[[], None] | None
    steps: tuple[tuple[object, ...], ...]
    keep: object


def _make_program(values: list[Any]) -> Program:
    from . import _library

    operator = values[0]
    converted, device = _read(operator, values[1:])
    kind = kind_of(values[2], device)
    plan, results = _plan(operator, converted, kind.any_order)
    handles = [_create(step) for step in plan.steps]
    workspaces = [handle.prepare(device) for handle in handles]

    allocations = list(plan.allocations)
    scratch = len(values) + len(allocations)
    if scratch_bytes := plan.scratch_bytes + max(workspaces, default=0):
        allocations.append(Allocation((scratch_bytes,), (1,), "uint8"))
    misalignments = {view.buffer: view.offset for view in converted if isinstance(view, View)}

    def address_of(view: View) -> tuple[int, int]:
        if isinstance(view.buffer, bytes):
            return -1, _library.constant(device, view.buffer) + view.offset
        if view.buffer == SCRATCH:
            return (scratch if scratch_bytes else -1), view.offset
        return view.buffer, view.offset - misalignments.get(view.buffer, 0)

    steps = tuple(
        (
            handle.pointer.value,
            tuple((name, address_of(v), v.shape, v.strides) for name, v in step.tensors.items()),
            tuple((name, v.index) for name, v in step.scalars.items() if isinstance(v, Varying)),
            (scratch, plan.scratch_bytes) if workspace else (-1, 0),
            workspace,
        )
        for step, handle, workspace in zip(plan.steps, handles, workspaces, strict=True)
    )
    return Program(
        tuple(kind.allocator(each) for each in allocations),
        tuple(-1 if each is None else each.buffer for each in results),
        kind.stream(),
        partial(_library.synchronize, device) if kind.waits else None,
        steps,
        (operator, handles),  # the operator's address is a part of the key
    )


def _raise_status(status: int) -> None:
    from ._library import check

    check(status)


class Question(NamedTuple):
    where: str
    kernels: list[str]


question: ContextVar[Question] = ContextVar("question")


def _ask(operator: Operator, out: Any, arguments: Sequence[Any]) -> Any:
    asked = question.get(None)
    if asked is None:
        raise TypeError("a Placeholder holds no data: pass it to rocm_ck.query")
    plan, results = _plan(operator, _read(operator, (out, *arguments))[0], True)
    asked.kernels.extend(_create(step).query(asked.where) for step in plan.steps)
    made = tuple(each and Placeholder(each.shape, each.dtype, each.strides) for each in results)
    return made[0] if len(made) == 1 else made or None


_native.configure(find_reader, _make_program, _raise_status, Varying)
