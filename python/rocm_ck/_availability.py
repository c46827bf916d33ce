"""What this machine has, and whether a call would work. Nothing here starts a GPU runtime."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ._arrays import Placeholder, describe
from ._dispatch import Question, question
from ._errors import UnavailableError


class Device(NamedTuple):
    name: str  #: "hip:0", "cuda:0" or "cpu"
    target: str  #: such as "gfx1100"


class Answer(NamedTuple):
    """True if the call is available."""

    reason: str  #: "ok", or as in `UnavailableError`
    message: str
    install: str | None  #: the `pip install` command that would help
    kernels: tuple[str, ...]  #: the main kernel of each step that was found, in order

    def __bool__(self) -> bool:
        return self.reason == "ok"


def devices() -> list[Device]:
    """The GPUs, and then the CPU."""
    from ._library import list_devices

    return [Device(row["device"], row["target"]) for row in list_devices()]


def query(
    function: Callable[..., object], /, *args: Any, on: str | None = None, **kwargs: Any
) -> Answer:
    """Whether `function(*args, **kwargs)` has its kernels. Nothing is run, loaded or allocated.

    Args:
        function: An operator, an `Operation`, or a function that only calls some.
        args: As for the call. A `Placeholder` may stand for any array.
        on: A device, or a target such as "gfx942" that need not be present. By default it is
            where the arrays are, or else the first of `devices()`.

    Raises:
        ValueError, TypeError: The call would be wrong on any device.
    """
    places: list[str] = []

    def stand_in(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(stand_in(each) for each in value)
        if getattr(value, "is_meta", False):
            return Placeholder(value.shape, value.dtype, value.stride())
        is_array = hasattr(value, "__dlpack__") and not isinstance(value, type)
        found = describe(value, 0) if is_array else None
        if found is None:
            return value
        places.append(found.device)
        made = Placeholder(found.view.shape, found.view.dtype, found.view.strides)
        made._misalignment = found.view.offset
        return made

    args, kwargs = stand_in(args), {name: stand_in(value) for name, value in kwargs.items()}
    if on is None and len(set(places)) > 1:
        raise ValueError(f"the arrays are on {' and '.join(dict.fromkeys(places))}")
    asked = Question(on or (places[0] if places else devices()[0].name), [])
    token = question.set(asked)
    try:
        function(*args, **kwargs)
    except UnavailableError as miss:
        return Answer(miss.reason, str(miss), miss.install, tuple(asked.kernels))
    finally:
        question.reset(token)
    return Answer("ok", f"it is available on {asked.where}", None, tuple(asked.kernels))
