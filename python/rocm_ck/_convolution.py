"""Convolution and its transpose, in one to three spatial dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from ._arrays import Array, lengths
from ._checks import check_broadcast, check_rank, check_shape, choose, common_dtype
from ._dispatch import Planned, call, operator
from ._plan import Plan
from ._view import Shape, View
from ._windows import Windows, allocate_image, in_five, is_channels_last

Lengths = int | Sequence[int]
_ACTIVATIONS = {None: 0, "relu": 1, "silu": 2, "gelu": 3, "sigmoid": 4, "hardswish": 5}


def _check_channels(name: str, image: View, weight: Shape, wanted: int, groups: int) -> None:
    spatial = len(weight) - 2
    check_rank(name, image, spatial + 1, spatial + 2)
    if groups < 1 or weight[0] % groups != 0:
        raise ValueError(f"weight has the shape {weight}, which {groups} groups do not divide")
    if image.shape[-spatial - 1] != wanted:
        raise ValueError(
            f"{name} has the shape {image.shape}, but needs {wanted} channels "
            f"for weight {weight} in {groups} groups"
        )


def _run(
    plan: Plan,
    operation: str,
    spatial: int,
    weight: Shape,
    groups: int,
    images: dict[str, View | None],
    **others: View | float | None,
) -> None:
    """The first of `images` is the result."""
    # Only with channels last do kernels move vectors, which is worth copies of the others.
    wants_last = weight[1] % 8 == 0 and weight[0] // groups % 8 == 0
    given: dict[str, View | float | None] = {}
    for name, view in images.items():
        if view is not None:
            view = in_five(view, spatial)
            if wants_last and not view.is_contiguous_along(1) and view.strides[1] != 0:
                order = (0, 2, 3, 4, 1)
                view = plan.packed(view, order) if given else plan.stage(view, order)
            given[name] = view
    dtype = cast(View, next(iter(images.values()))).dtype
    plan.run(operation, {"dtype": dtype}, groups=groups, **given, **others)


@operator()
def _convolution(
    plan: Plan,
    input: View,
    weight: View,
    bias: View | None,
    residual: View | None,
    stride: Shape,
    padding: Shape,
    padding_end: Shape,
    dilation: Shape,
    groups: int,
    activation: str | None,
) -> Planned:
    dtype = common_dtype(input=input, weight=weight, bias=bias, residual=residual)
    spatial = weight.rank - 2
    _check_channels("input", input, weight.shape, weight.shape[1] * groups, groups)
    check_shape("bias", bias, weight.shape[:1])
    last = choose("activation", _ACTIVATIONS, activation)
    windows = Windows(weight.shape[2:], stride, padding, padding_end, dilation)
    shape = (*input.shape[: -spatial - 1], weight.shape[0], *windows.along(input.shape[-spatial:]))
    check_broadcast("residual", residual, shape)
    channels_last = is_channels_last(input, spatial) or is_channels_last(weight, spatial)
    y = allocate_image(plan, shape, dtype, spatial, channels_last)
    yield y
    images = {"y": y, "x": input, "w": weight, "residual": residual and residual.expand(shape)}
    scalars = {"activation": last, **windows.scalars()}
    _run(plan, "conv_fwd", spatial, weight.shape, groups, images, bias=bias, **scalars)


@operator()
def _convolution_backward_data(
    plan: Plan,
    input: View,
    weight: View,
    bias: View | None,
    size: Shape,
    stride: Shape,
    padding: Shape,
    padding_end: Shape,
    dilation: Shape,
    groups: int,
) -> Planned:
    """`size` is that of the image whose convolution has the shape of `input`."""
    dtype = common_dtype(input=input, weight=weight, bias=bias)
    spatial, channels = weight.rank - 2, weight.shape[1] * groups
    _check_channels("input", input, weight.shape, weight.shape[0], groups)
    check_shape("bias", bias, (channels,))
    windows = Windows(weight.shape[2:], stride, padding, padding_end, dilation)
    if any(length < 0 for length in size) or windows.along(size) != input.shape[-spatial:]:
        raise ValueError(f"input has the shape {input.shape}, which no image of {size} gives")
    shape = (*input.shape[: -spatial - 1], channels, *size)
    channels_last = is_channels_last(input, spatial) or is_channels_last(weight, spatial)
    dx = allocate_image(plan, shape, dtype, spatial, channels_last)
    yield dx
    images: dict[str, View | None] = {"dx": dx, "dy": input, "w": weight}
    scalars = windows.scalars()
    _run(plan, "conv_bwd_data", spatial, weight.shape, groups, images, bias=bias, **scalars)


@operator()
def _convolution_backward_weight(
    plan: Plan,
    input: View,
    grad_output: View,
    shape: Shape,
    stride: Shape,
    padding: Shape,
    padding_end: Shape,
    dilation: Shape,
    groups: int,
) -> Planned:
    dtype, spatial = common_dtype(input=input, grad_output=grad_output), len(shape) - 2
    _check_channels("input", input, shape, shape[1] * groups, groups)
    windows = Windows(shape[2:], stride, padding, padding_end, dilation)
    outputs = (*input.shape[: -spatial - 1], shape[0], *windows.along(input.shape[-spatial:]))
    check_shape("grad_output", grad_output, outputs)
    dw = allocate_image(plan, shape, dtype, spatial, is_channels_last(input, spatial))
    yield dw
    images: dict[str, View | None] = {"dw": dw, "x": input, "dy": grad_output}
    _run(plan, "conv_bwd_weight", spatial, shape, groups, images, **windows.scalars())


def _window_of(weight: Any, spatial: int) -> Shape:
    if len(weight.shape) != spatial + 2:
        raise ValueError(
            f"weight has the shape {tuple(weight.shape)}, but needs {spatial + 2} dimensions"
        )
    return tuple(weight.shape[2:])


def _geometry(
    window: Shape, stride: Lengths, padding: Lengths | str, dilation: Lengths
) -> tuple[Shape, Shape, Shape, Shape]:
    """The strides, the padding before and after, and the dilations."""
    strides, dilations = lengths(stride, len(window)), lengths(dilation, len(window))
    if not isinstance(padding, str):
        return strides, lengths(padding, len(window)), lengths(padding, len(window)), dilations
    if padding != "valid" and (padding != "same" or strides != (1,) * len(window)):
        raise ValueError(f"padding is '{padding}': it may be 'valid', or 'same' at a stride of 1")
    pairs = zip(dilations, window, strict=False)
    totals = [d * (n - 1) if padding == "same" else 0 for d, n in pairs]
    before, after = [total // 2 for total in totals], [(total + 1) // 2 for total in totals]
    return strides, tuple(before), tuple(after), dilations


def conv1d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Lengths = 1,
    padding: Lengths | str = 0,
    dilation: Lengths = 1,
    groups: int = 1,
    *,
    residual: Array | None = None,
    activation: str | None = None,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.conv1d`, with the options of `conv2d`."""
    options = (*_geometry(_window_of(weight, 1), stride, padding, dilation), groups, activation)
    return cast(Array, call(_convolution, out, input, weight, bias, residual, *options))


def conv2d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Lengths = 1,
    padding: Lengths | str = 0,
    dilation: Lengths = 1,
    groups: int = 1,
    *,
    residual: Array | None = None,
    activation: str | None = None,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.conv2d`. Channels last is the fast layout, and is kept.

    Args:
        residual: Added to the result, after the bias.
        activation: Applied last: "relu", "silu", "gelu", "sigmoid" or "hardswish".
    """
    options = (*_geometry(_window_of(weight, 2), stride, padding, dilation), groups, activation)
    return cast(Array, call(_convolution, out, input, weight, bias, residual, *options))


def conv3d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Lengths = 1,
    padding: Lengths | str = 0,
    dilation: Lengths = 1,
    groups: int = 1,
    *,
    residual: Array | None = None,
    activation: str | None = None,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.conv3d`, with the options of `conv2d`."""
    options = (*_geometry(_window_of(weight, 3), stride, padding, dilation), groups, activation)
    return cast(Array, call(_convolution, out, input, weight, bias, residual, *options))


def _transposed(
    spatial: int,
    input: Any,
    weight: Any,
    bias: Any,
    stride: Lengths,
    padding: Lengths,
    output_padding: Lengths,
    groups: int,
    dilation: Lengths,
    out: Any,
) -> Any:
    window = _window_of(weight, spatial)
    strides, pads, _, dilations = _geometry(window, stride, padding, dilation)
    size, ends = [], []
    axes = (
        input.shape[-spatial:],
        window,
        strides,
        pads,
        dilations,
        lengths(output_padding, spatial),
    )
    for length, taps, step, pad, spacing, extra in zip(*axes, strict=False):
        if not 0 <= extra < max(step, spacing):
            raise ValueError(f"output_padding is {extra}, but must be below the stride or dilation")
        size.append((length - 1) * step - 2 * pad + spacing * (taps - 1) + extra + 1)
        ends.append(max(pad - extra, 0))
    options = (tuple(size), strides, pads, tuple(ends), dilations, groups)
    return call(_convolution_backward_data, out, input, weight, bias, *options)


def conv_transpose1d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Lengths = 1,
    padding: Lengths = 0,
    output_padding: Lengths = 0,
    groups: int = 1,
    dilation: Lengths = 1,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.conv_transpose1d`."""
    options = (stride, padding, output_padding, groups, dilation)
    return cast(Array, _transposed(1, input, weight, bias, *options, out))


def conv_transpose2d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Lengths = 1,
    padding: Lengths = 0,
    output_padding: Lengths = 0,
    groups: int = 1,
    dilation: Lengths = 1,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.conv_transpose2d`."""
    options = (stride, padding, output_padding, groups, dilation)
    return cast(Array, _transposed(2, input, weight, bias, *options, out))


def conv_transpose3d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Lengths = 1,
    padding: Lengths = 0,
    output_padding: Lengths = 0,
    groups: int = 1,
    dilation: Lengths = 1,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.functional.conv_transpose3d`."""
    options = (stride, padding, output_padding, groups, dilation)
    return cast(Array, _transposed(3, input, weight, bias, *options, out))


def conv_weight_gradient(
    input: Array,
    weight_size: Sequence[int],
    grad_output: Array,
    stride: Lengths = 1,
    padding: Lengths | str = 0,
    dilation: Lengths = 1,
    groups: int = 1,
    *,
    out: Array | None = None,
) -> Array:
    """As `torch.nn.grad.conv2d_weight`, in as many dimensions as `weight_size` says."""
    shape = tuple(weight_size)
    if not 3 <= len(shape) <= 5:
        raise ValueError(f"weight_size is {shape}, but needs 3 to 5 lengths")
    options = (shape, *_geometry(shape[2:], stride, padding, dilation), groups)
    return cast(Array, call(_convolution_backward_weight, out, input, grad_output, *options))
