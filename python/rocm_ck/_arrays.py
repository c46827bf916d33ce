"""How each kind of array is read and made, and which stream its framework is using."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from . import _native
from ._dtypes import FROM_DLPACK, name_of
from ._plan import Allocation
from ._view import Shape, View, packed_strides

Array = TypeVar("Array")
"""NumPy's array, or any with `__dlpack__`. A result is of the same kind as the first argument."""

# By DLPack's device type. Pinned memory is the host's, and managed memory the GPU's.
_BACKENDS = {1: "cpu", 3: "cpu", 11: "cpu", 2: "cuda", 13: "cuda", 10: "hip"}
# What `__dlpack__` calls the default stream.
_DEFAULT_STREAMS = {"cuda": 1, "hip": 0}


class Placeholder:
    """Stands for an array in a `query`, and holds no memory.

    Args:
        shape: The lengths.
        dtype: Any framework's dtype, or its name, such as "bfloat16".
        strides: In elements. By default it is packed in row-major order.
    """

    def __init__(self, shape: Shape, dtype: object, strides: Shape | None = None) -> None:
        self.shape = tuple(shape)
        self.dtype = name_of(dtype)
        self.strides = packed_strides(self.shape) if strides is None else tuple(strides)
        self._misalignment = 0
        if len(self.strides) != len(self.shape) or any(length < 0 for length in self.shape):
            raise ValueError(f"no array has the shape {self.shape} and the strides {self.strides}")

    def __repr__(self) -> str:
        return f"Placeholder({self.shape}, {self.dtype!r}, {self.strides})"


class Description(NamedTuple):
    view: View
    device: str
    is_read_only: bool


def describe(array: Any, index: int) -> Description | None:
    """None for what is no array."""
    if isinstance(array, Placeholder):
        view = View(index, array._misalignment, array.shape, array.strides, array.dtype)
        return Description(view, "", False)
    facts = _native.describe(array)
    if facts is None:
        return None
    device_type, ordinal, code, misalignment, is_read_only, shape, strides = facts
    backend = _BACKENDS.get(device_type)
    if backend is None:
        raise ValueError(f"an array is on DLPack's device type {device_type}, which has no kernels")
    view = View(index, misalignment, shape, strides, FROM_DLPACK.get(code) or name_of(array.dtype))
    return Description(
        view, "cpu" if backend == "cpu" else f"{backend}:{ordinal}", is_read_only != 0
    )


def _is_of(array: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(array, getattr(sys.modules[module], name))


def is_tensor(array: object) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def is_array(value: object) -> bool:
    return is_tensor(value) or isinstance(value, Placeholder) or hasattr(value, "__dlpack__")


def needs_gradient(*arrays: object) -> bool:
    for each in arrays:
        if getattr(each, "requires_grad", False):
            return bool(sys.modules["torch"].is_grad_enabled())
    return False


def lengths(value: int | Sequence[int], count: int = 1) -> Shape:
    """One number stands for `count` of them."""
    values = tuple(value) if isinstance(value, Sequence) else (value,)
    return values * count if len(values) == 1 else values


def _export(array: Any) -> object:
    """Has the producer order its work before the default stream's."""
    stream = _DEFAULT_STREAMS.get(_BACKENDS.get(array.__dlpack_device__()[0], ""))
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:
        return array.__dlpack__(stream=stream)


def find_reader(value: Any) -> object:
    """What `_native` reads values of this type with: see array.hpp."""
    if _is_of(value, "numpy", "ndarray"):
        return True
    if is_tensor(value):
        exchange = getattr(type(value), "__dlpack_c_exchange_api__", None)
        return exchange if _native.is_exchange(exchange) else sys.modules["torch"].to_dlpack
    if _is_of(value, "cupy", "ndarray"):
        return lambda array: array.__dlpack__(stream=-1)
    if value is None or isinstance(value, numbers.Real | str | tuple):
        return None
    if _is_of(value, "numpy", "generic"):
        return None
    if hasattr(value, "__dlpack__"):
        return _export
    raise TypeError(f"a {type(value).__name__} is neither a NumPy array nor one with __dlpack__")


class Kind:
    """NumPy's arrays, which also serve for host memory of a framework that cannot allocate."""

    any_order = True
    waits = False  # whether a call must wait for its kernels

    def __init__(self, like: Any, device: str) -> None:
        self.like, self.device = like, device

    def allocator(self, wanted: Allocation) -> Callable[[], object]:
        import numpy

        if wanted.dtype not in numpy.sctypeDict:
            raise TypeError(f"NumPy has no {wanted.dtype} until you import ml_dtypes")
        dtype = numpy.dtype(wanted.dtype)
        strides = tuple(stride * dtype.itemsize for stride in wanted.strides)
        return partial(numpy.ndarray, wanted.shape, dtype, strides=strides)

    def stream(self) -> Callable[[], int] | None:
        return None


class _Torch(Kind):
    def allocator(self, wanted: Allocation) -> Callable[[], object]:
        import torch

        dtype, device = getattr(torch, wanted.dtype), self.like.device
        return partial(
            torch.empty_strided, wanted.shape, wanted.strides, dtype=dtype, device=device
        )

    def stream(self) -> Callable[[], int] | None:
        import torch

        if self.device == "cpu":
            return None
        index = self.like.device.index
        if hasattr(torch._C, "_cuda_getCurrentRawStream"):
            return partial(torch._C._cuda_getCurrentRawStream, index)
        return lambda: int(torch.cuda.current_stream(index).cuda_stream)


class _Cupy(Kind):
    def allocator(self, wanted: Allocation) -> Callable[[], object]:
        import cupy

        ordinal, dtype = self.like.device.id, cupy.dtype(wanted.dtype)
        strides = tuple(stride * dtype.itemsize for stride in wanted.strides)

        def allocate() -> object:
            with cupy.cuda.Device(ordinal):
                made = cupy.empty(wanted.shape, dtype)
                return cupy.ndarray(wanted.shape, dtype, made.data, strides)

        return allocate

    def stream(self) -> Callable[[], int]:
        import cupy

        ordinal = self.like.device.id
        return lambda: int(cupy.cuda.get_current_stream(ordinal).ptr)


class _Standard(Kind):
    """One with the array API standard, which has neither strides nor streams."""

    any_order = False
    waits = True

    def allocator(self, wanted: Allocation) -> Callable[[], object]:
        if not hasattr(self.like, "__array_namespace__"):
            raise TypeError(
                f"this call must allocate on {self.device}, and {type(self.like).__name__} has "
                "no __array_namespace__ to do it with: pass packed arrays, and out="
            )
        module = self.like.__array_namespace__()
        dtype, device = getattr(module, wanted.dtype), self.like.device
        return partial(module.empty, wanted.shape, dtype=dtype, device=device)


def kind_of(like: Any, device: str) -> Kind:
    if is_tensor(like):
        return _Torch(like, device)
    if _is_of(like, "cupy", "ndarray"):
        return _Cupy(like, device)
    is_foreign = hasattr(like, "__array_namespace__") and not _is_of(like, "numpy", "ndarray")
    return (_Standard if is_foreign or device != "cpu" else Kind)(like, device)


def namespace_of(array: Any) -> Any:
    """The array's own module, for the little arithmetic on masks and lengths that has no kernel."""
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray")):
        if _is_of(array, name, kind):
            return sys.modules[name]
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    import numpy

    return numpy
