"""Pooling, and copies of windows."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, cast

from ._arrays import Array, lengths
from ._checks import check_rank, common_dtype
from ._dispatch import Planned, call, operator
from ._plan import Plan
from ._view import Shape, View
from ._windows import Windows, allocate_image, in_five, is_channels_last

Lengths = int | Sequence[int]


@operator(2)
def _pool(
    plan: Plan,
    input: View,
    op: str,
    window: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    ceil_mode: bool,
    count_include_pad: bool,
    keep_indices: bool,
) -> Planned:
    dtype, spatial = common_dtype(input=input), len(window)
    check_rank("input", input, spatial + 1, spatial + 2)
    windows = Windows(window, stride, padding, padding, dilation)
    shape = (*input.shape[:-spatial], *windows.along(input.shape[-spatial:], ceil_mode))
    channels_last = is_channels_last(input, spatial)
    y = allocate_image(plan, shape, dtype, spatial, channels_last)
    indices = allocate_image(plan, shape, "int64", spatial, channels_last) if keep_indices else None
    yield y, indices
    plan.run(
        "pool",
        {"op": op, "dtype": dtype},
        x=in_five(input, spatial),
        y=in_five(y, spatial),
        indices=indices and in_five(indices, spatial),
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad if op == "Average" else None,
        **windows.scalars("window", "stride", "pad", "dilation"),
    )


def _geometry(
    spatial: int, kernel_size: Lengths, stride: Lengths | None, padding: Lengths, dilation: Lengths
) -> tuple[Shape, ...]:
    window = lengths(kernel_size, spatial)
    if len(window) != spatial:
        raise ValueError(f"kernel_size is {window}, but needs {spatial} lengths")
    strides = window if stride is None else lengths(stride, spatial) or window
    return window, strides, lengths(padding, spatial), lengths(dilation, spatial)


def max_pool1d(
    input: Array,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    dilation: Lengths = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Array | None = None,
) -> Any:
    """As `torch.nn.functional.max_pool1d`: an array, or with `return_indices` two."""
    geometry = _geometry(1, kernel_size, stride, padding, dilation)
    y, indices = call(_pool, out, input, "Max", *geometry, ceil_mode, False, return_indices)
    return (y, indices) if return_indices else y


def max_pool2d(
    input: Array,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    dilation: Lengths = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Array | None = None,
) -> Any:
    """As `torch.nn.functional.max_pool2d`: an array, or with `return_indices` two."""
    geometry = _geometry(2, kernel_size, stride, padding, dilation)
    y, indices = call(_pool, out, input, "Max", *geometry, ceil_mode, False, return_indices)
    return (y, indices) if return_indices else y


def max_pool3d(
    input: Array,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    dilation: Lengths = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Array | None = None,
) -> Any:
    """As `torch.nn.functional.max_pool3d`: an array, or with `return_indices` two."""
    geometry = _geometry(3, kernel_size, stride, padding, dilation)
    y, indices = call(_pool, out, input, "Max", *geometry, ceil_mode, False, return_indices)
    return (y, indices) if return_indices else y


def avg_pool1d(
    input: Array,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.avg_pool1d`."""
    geometry = _geometry(1, kernel_size, stride, padding, 1)
    y, _ = call(_pool, out, input, "Average", *geometry, ceil_mode, count_include_pad, False)
    return cast(Array, y)


def avg_pool2d(
    input: Array,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.avg_pool2d`."""
    geometry = _geometry(2, kernel_size, stride, padding, 1)
    y, _ = call(_pool, out, input, "Average", *geometry, ceil_mode, count_include_pad, False)
    return cast(Array, y)


def avg_pool3d(
    input: Array,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.avg_pool3d`."""
    geometry = _geometry(3, kernel_size, stride, padding, 1)
    y, _ = call(_pool, out, input, "Average", *geometry, ceil_mode, count_include_pad, False)
    return cast(Array, y)


@operator()
def _unfold(
    plan: Plan, input: View, window: Shape, stride: Shape, padding: Shape, dilation: Shape
) -> Planned:
    dtype = common_dtype(input=input)
    check_rank("input", input, 3, 4)
    windows = Windows(window, stride, padding, padding, dilation)
    count, taps = prod(windows.along(input.shape[-2:])), prod(window)
    y = plan.result((*input.shape[:-3], input.shape[-3] * taps, count), dtype)
    yield y
    x = in_five(input, 2)
    columns = plan.write_as(y, *x.shape[:2], taps, count)
    scalars = windows.scalars("window", "stride", "pad", "dilation")
    plan.run("img2col", {"dtype": dtype}, x=x, columns=columns, **scalars)


def unfold(
    input: Array,
    kernel_size: Lengths,
    dilation: Lengths = 1,
    padding: Lengths = 0,
    stride: Lengths = 1,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.unfold`."""
    return cast(
        Array, call(_unfold, out, input, *_geometry(2, kernel_size, stride, padding, dilation))
    )
