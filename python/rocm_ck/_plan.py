"""What one call does: its allocations, and librocm_ck's operations in their order.

A plan follows from shapes, strides and alignment alone. So the same one answers a query, gives
PyTorch its fake results, and is run for every later call with such arguments.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from ._checks import check_shape
from ._dtypes import DTYPES, HALVES
from ._view import Shape, View, packed_strides

SCRATCH = -1  # the buffer that holds every temporary
_MOST_DIMENSIONS = 6
_LONGEST = 2**31 - 1
_LARGEST_BATCH = 65535  # of a grid


class Varying(int):
    """An integer, such as a seed, whose value does not enter the plan."""

    index: int  # among the arguments


class Step(NamedTuple):
    operation: str
    fields: Mapping[str, object]
    tensors: dict[str, View]
    scalars: dict[str, float]


class Allocation(NamedTuple):
    shape: Shape
    strides: Shape
    dtype: str


def _encode(dtype: str, value: float) -> bytes:
    if dtype == "bfloat16":
        return struct.pack("f", value)[2:]
    return struct.pack({"float16": "e", "float32": "f", "int32": "i", "int64": "q"}[dtype], value)


@functools.cache
def _counting(bits: int) -> bytes:
    return struct.pack(f"{1 << bits}i", *range(1 << bits))


def _merged(views: Sequence[View]) -> list[View]:
    """In the first one's order in memory, with as few dimensions as all of them allow."""
    shape: list[int] = []
    strides: list[list[int]] = []
    for dim in views[0].order():
        length, own = views[0].shape[dim], [view.strides[dim] for view in views]
        if length == 1:
            continue
        if shape and strides[-1] == [s * length for s in own] and shape[-1] * length <= _LONGEST:
            length *= shape.pop()
            strides.pop()
        shape.append(length)
        strides.append(own)
    if not shape:
        return [view.restride((1,), (0,)) for view in views]
    return [view.restride(shape, (s[i] for s in strides)) for i, view in enumerate(views)]


class Plan:
    def __init__(self, arguments: int, out: View | None = None, any_order: bool = True) -> None:
        """Without `any_order`, the caller's framework can allocate only in row-major order."""
        self.steps: list[Step] = []
        self.allocations: list[Allocation] = []
        self.scratch_bytes = 0
        self._arguments, self._out, self._any_order = arguments, out, any_order
        self._deferred: list[tuple[View, View]] = []

    def result(self, shape: Shape, dtype: str, order: Sequence[int] | None = None) -> View:
        """A packed array to compute into. The first one reaches the caller's `out`, if given."""
        given, self._out = self._out, None
        if given is None:
            strides = packed_strides(shape, order if self._any_order else None)
            given = View(self._arguments + len(self.allocations), 0, shape, strides, dtype)
            self.allocations.append(Allocation(shape, strides, dtype))
            if self._any_order:
                return given
        check_shape("out", given, shape)
        if given.dtype != dtype:
            raise TypeError(f"out is {given.dtype}, but the result is {dtype}")
        packed = given.restride(shape, packed_strides(shape, order))
        if given.strides == packed.strides and given.offset == 0:
            return given
        return self.stage(given, order)

    def destination(self, result: View) -> View:
        """The caller's array that a result ends in."""
        return next((to for to, staged in self._deferred if staged is result), result)

    def temporary(self, shape: Shape, dtype: str, order: Sequence[int] | None = None) -> View:
        offset = self.scratch_bytes
        self.scratch_bytes += -(-prod(shape) * DTYPES[dtype].bits // 2048) * 256
        return View(SCRATCH, offset, shape, packed_strides(shape, order), dtype)

    def stage(self, to: View, order: Sequence[int] | None = None, dtype: str | None = None) -> View:
        """A temporary that is copied to `to` when all else is done."""
        staged = self.temporary(to.shape, dtype or to.dtype, order)
        self._deferred.append((to, staged))
        return staged

    def finish(self) -> None:
        while self._deferred:
            self.copy(*self._deferred.pop())

    def run(
        self, operation: str, fields: Mapping[str, object], /, **arguments: View | float | None
    ) -> None:
        step = Step(operation, fields, {}, {})
        for name, value in arguments.items():
            if isinstance(value, View):
                step.tensors[name] = value
            elif value is not None:
                step.scalars[name] = value
        self.steps.append(step)

    def divide_batch(self, count: int, *names: str) -> list[Step]:
        """Makes the latest step several, if the first dimension of these tensors is too long."""
        whole = self.steps.pop()
        parts = []
        for start in range(0, max(count, 1), _LARGEST_BATCH):
            length = min(count - start, _LARGEST_BATCH)
            tensors = {
                name: view.narrow(0, start, length) if name in names else view
                for name, view in whole.tensors.items()
            }
            parts.append(Step(whole.operation, whole.fields, tensors, dict(whole.scalars)))
        self.steps += parts
        return parts

    def map(self, op: str, y: View, x: View, other: View | None = None) -> None:
        """An elementwise operation, whose inputs are broadcast."""
        if y.size == 0:
            return
        views = _merged([view.expand(y.shape) for view in (y, x, other) if view is not None])
        if views[0].rank > _MOST_DIMENSIONS:
            for index in range(views[0].shape[0]):
                self.map(op, *(view.select(index) for view in views))
            return
        fields = {"op": op, "dtype": x.dtype, "out_dtype": y.dtype}
        self.run("elementwise", fields, **dict(zip(("y", "x", "other"), views, strict=False)))

    def copy(self, to: View, source: View) -> View:
        if source.dtype != to.dtype and source.dtype in HALVES and to.dtype in HALVES:
            source = self.cast(source, "float32")
        self.map("Copy", to, source)
        return to

    def packed(self, view: View, order: Sequence[int] | None = None) -> View:
        return self.copy(self.temporary(view.shape, view.dtype, order), view)

    def cast(self, view: View, dtype: str) -> View:
        if view.dtype == dtype:
            return view
        if (view.dtype, dtype) == ("int64", "int32"):
            return view.low_words()
        source = view.distinct()
        return self.copy(self.temporary(source.shape, dtype), source).expand(view.shape)

    def optional(self, view: View | None, dtype: str) -> View | None:
        return None if view is None else self.cast(view, dtype)

    def rows(self, view: View) -> View:
        """With its last dimension contiguous."""
        return view if view.is_contiguous_along(-1) else self.packed(view)

    def integers(self, view: View | None) -> View | None:
        """As kernels take lists: int32, and contiguous."""
        if view is not None and view.dtype not in ("int32", "int64"):
            raise TypeError(f"indices and lengths must be int32 or int64, not {view.dtype}")
        return None if view is None else self.rows(self.cast(view, "int32"))

    def read_as(self, view: View, *shape: int) -> View:
        reshaped = view.reshape(shape)
        return reshaped or self.packed(view).restride(shape, packed_strides(shape))

    def write_as(self, view: View, *shape: int) -> View:
        reshaped = view.reshape(shape)
        return reshaped or self.stage(view).restride(shape, packed_strides(shape))

    def constant(self, value: float, dtype: str, count: int = 1) -> View:
        """These are never freed, so only a few values may ever be asked for."""
        data = _encode(dtype, value) * (1 << (count - 1).bit_length())
        return View(data, 0, (count,), (1,), dtype)

    def fill(self, to: View, value: float) -> View:
        """With one of those few values."""
        return self.copy(to, self.constant(value, to.dtype).select(0))

    def number(self, value: float) -> View:
        """Any float32. It travels as the factor of a product, so it needs no upload."""
        one, made = self.constant(1, "float32"), self.temporary((1,), "float32")
        fields = {"dtype": "float32", "equation": "i,i->i"}
        self.run("contraction", fields, a=one, b=one, c=made, alpha=float(value))
        return made.select(0)

    def repeated(self, value: int, count: int) -> View:
        """`count` int32 that are `value`, from a table that is long enough to hold it."""
        table = _counting(max(value.bit_length(), 12))
        return self.rows(View(table, 4 * value, (count,), (0,), "int32"))
