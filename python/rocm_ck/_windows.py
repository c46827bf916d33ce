"""Images, and the windows that convolution and pooling slide over them."""

from __future__ import annotations

from typing import NamedTuple

from ._plan import Plan
from ._view import Shape, View


class Windows(NamedTuple):
    """A number for each axis, under the names of the kernels' scalars."""

    window: Shape
    stride: Shape
    pad: Shape
    pad_end: Shape
    dilation: Shape

    def along(self, size: Shape, ceil_mode: bool = False) -> Shape:
        """How many there are along each axis."""
        for name, values in self._asdict().items():
            least = 0 if name.startswith("pad") else 1
            if len(values) != len(size) or any(value < least for value in values):
                raise ValueError(
                    f"{name} is {values}, but needs {len(size)} numbers from {least} up"
                )
        counts = []
        for length, window, stride, pad, pad_end, dilation in zip(size, *self, strict=True):
            room = length + pad + pad_end - dilation * (window - 1) - 1
            count = (room + (stride - 1 if ceil_mode else 0)) // stride + 1
            if ceil_mode and (count - 1) * stride >= length + pad:  # it would begin in the padding
                count -= 1
            if count < 1:
                raise ValueError(f"an image of {size} is smaller than its window: {self}")
            counts.append(count)
        return tuple(counts)

    def scalars(self, *names: str) -> dict[str, int]:
        return {
            f"{name}_{axis}": value
            for name in names or self._fields[1:]
            for axis, value in zip(
                "dhw", (*[int("pad" not in name)] * 2, *getattr(self, name))[-3:], strict=True
            )
        }


def in_five(image: View, spatial: int) -> View:
    """As the kernels take it: [batch, channels, depth, height, width]."""
    return image.insert(0, spatial + 2 - image.rank).insert(2, 3 - spatial)


def is_channels_last(image: View, spatial: int) -> bool:
    return image.strides[-spatial - 1] == 1 and any(each > 1 for each in image.strides[-spatial:])


def allocate_image(plan: Plan, shape: Shape, dtype: str, spatial: int, channels_last: bool) -> View:
    order = list(range(len(shape)))
    if channels_last:
        order.append(order.pop(-spatial - 1))
    return plan.result(shape, dtype, order)
