"""Strided views of memory that is not there yet: all that planning knows of an array."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod

from ._dtypes import DTYPES

Shape = tuple[int, ...]
VECTOR_BYTES = 16


def packed_strides(shape: Sequence[int], order: Sequence[int] | None = None) -> Shape:
    """`order` lists the dimensions from the outermost in memory."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(order or range(len(shape))):
        strides[dim] = step
        if shape[dim] != 0:
            step = step * shape[dim]
    return tuple(strides)


def broadcast(**shapes: Sequence[int]) -> Shape:
    result = [1] * max(len(shape) for shape in shapes.values())
    for shape in shapes.values():
        for dim, length in enumerate(shape, len(result) - len(shape)):
            if length == 1:
                continue
            if result[dim] != 1 and result[dim] != length:
                listed = " and ".join(f"{name} {tuple(each)}" for name, each in shapes.items())
                raise ValueError(f"the shapes of {listed} cannot be broadcast together")
            result[dim] = length
    return tuple(result)


class View:
    """`offset` counts bytes from an aligned address. A dimension of length 1 has the stride 0.

    `buffer` is the index of an argument or of an allocation, or the bytes of a constant.
    """

    __slots__ = ("buffer", "offset", "shape", "strides", "dtype", "rank")

    def __init__(
        self,
        buffer: int | bytes,
        offset: int,
        shape: Iterable[int],
        strides: Iterable[int],
        dtype: str,
    ) -> None:
        self.buffer, self.offset, self.dtype = buffer, offset, dtype
        self.shape = tuple(shape)
        self.strides = tuple(0 if n == 1 else s for n, s in zip(self.shape, strides, strict=True))
        self.rank = len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def bits(self) -> int:
        return DTYPES[self.dtype].bits

    def axis(self, dim: int) -> int:
        """`dim` counted from the front. As in PyTorch, a single number has the dimension 0."""
        count = max(self.rank, 1)
        if not -count <= dim < count:
            raise IndexError(f"dimension {dim} is out of range for the shape {self.shape}")
        return dim % count

    def is_contiguous_along(self, dim: int) -> bool:
        return self.strides[dim] == 1 or self.shape[dim] <= 1

    def has_aligned_rows(self) -> bool:
        steps = (stride * self.bits // 8 for stride in self.strides[:-1])
        return all(each % VECTOR_BYTES == 0 for each in (self.offset, *steps))

    def order(self) -> list[int]:
        """The dimensions from the outermost in memory. Those without a stride stay in place."""
        moving = [dim for dim in range(self.rank) if self.strides[dim] != 0]
        ordered = iter(sorted(moving, key=lambda dim: -abs(self.strides[dim])))
        return [next(ordered) if dim in moving else dim for dim in range(self.rank)]

    def restride(self, shape: Iterable[int], strides: Iterable[int], skip: int = 0) -> View:
        return View(self.buffer, self.offset + skip * self.bits // 8, shape, strides, self.dtype)

    def permute(self, *dims: int) -> View:
        return self.restride((self.shape[d] for d in dims), (self.strides[d] for d in dims))

    def swap(self, first: int = -2, second: int = -1) -> View:
        dims = list(range(self.rank))
        dims[first], dims[second] = dims[second], dims[first]
        return self.permute(*dims)

    def insert(self, dim: int, count: int = 1) -> View:
        """With new dimensions of length 1 before `dim`."""
        return self.restride(
            (*self.shape[:dim], *[1] * count, *self.shape[dim:]),
            (*self.strides[:dim], *[0] * count, *self.strides[dim:]),
        )

    def select(self, index: int) -> View:
        return self.restride(self.shape[1:], self.strides[1:], index * self.strides[0])

    def narrow(self, dim: int, start: int, length: int) -> View:
        shape = list(self.shape)
        shape[dim] = length
        return self.restride(shape, self.strides, start * self.strides[dim])

    def expand(self, shape: Shape) -> View:
        return self.restride(shape, (*[0] * (len(shape) - self.rank), *self.strides))

    def distinct(self) -> View:
        """Without the repetitions that broadcasting made."""
        pairs = zip(self.shape, self.strides, strict=True)
        return self.restride((n if s != 0 else min(n, 1) for n, s in pairs), self.strides)

    def reshape(self, shape: Shape) -> View | None:
        """None if that takes a copy."""
        if self.size == 0:
            return self.restride(shape, packed_strides(shape))
        old = [(n, s) for n, s in zip(self.shape, self.strides, strict=True) if n != 1]
        strides, left, step = [], 1, 0
        for length in reversed(shape):
            while left % length != 0:
                outer, stride = old.pop()
                if left != 1 and stride != left * step:
                    return None
                left, step = left * outer, stride if left == 1 else step
            strides.append(step)
            left, step = left // length, step * length
        return self.restride(shape, reversed(strides))

    def low_words(self) -> View:
        """The low halves of 64-bit integers."""
        return View(self.buffer, self.offset, self.shape, (2 * s for s in self.strides), "int32")

    def unpack(self, dim: int, dtype: str) -> View:
        """Bytes as two elements each, along a dimension that is contiguous."""
        shape, strides = list(self.shape), [2 * stride for stride in self.strides]
        shape[dim], strides[dim] = 2 * shape[dim], 1
        return View(self.buffer, self.offset, shape, strides, dtype)
