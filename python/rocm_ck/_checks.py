"""Checks of arguments that operators share. Each names what is wrong, and its sizes."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from ._dtypes import FLOATS
from ._errors import UnavailableError
from ._view import Shape, View

T = TypeVar("T")


def common_dtype(allowed: Collection[str] = FLOATS, /, **views: View | None) -> str:
    (first, dtype), *others = ((name, v.dtype) for name, v in views.items() if v is not None)
    for name, other in others:
        if other != dtype:
            raise TypeError(f"{first} is {dtype}, but {name} is {other}")
    if dtype not in allowed:
        raise UnavailableError(f"no kernel takes {first} as {dtype}: use {' or '.join(allowed)}")
    return dtype


def check_rank(name: str, view: View, least: int, most: int | None = None) -> None:
    if view.rank < least or (most is not None and view.rank > most):
        wanted = (
            f"at least {least}" if most is None else " to ".join(map(str, sorted({least, most})))
        )
        raise ValueError(f"{name} has the shape {view.shape}, but needs {wanted} dimensions")


def check_shape(name: str, view: View | None, shape: Shape) -> None:
    if view is not None and view.shape != shape:
        raise ValueError(f"{name} has the shape {view.shape}, but must have {shape}")


def check_broadcast(name: str, view: View | None, shape: Shape) -> None:
    if view is None:
        return
    pairs = zip(reversed(view.shape), reversed(shape), strict=False)
    if view.rank > len(shape) or any(own != 1 and own != wanted for own, wanted in pairs):
        raise ValueError(f"{name} has the shape {view.shape}, which does not broadcast to {shape}")


def choose(name: str, choices: Mapping[str | None, T], given: str | None) -> T:
    if given not in choices:
        raise ValueError(f"{name} is {given!r}, but must be one of {list(choices)}")
    return choices[given]
