"""Any of librocm_ck's operations by name, a user's own included, as its family declares it."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from ._arrays import is_tensor
from ._dispatch import Operator, Parameter, Planned, call_directly
from ._dtypes import DTYPES, FROM_NATIVE, name_of
from ._plan import Plan
from ._view import Shape, View


class Argument(NamedTuple):
    name: str
    kind: str  #: "input", "output" or "scalar"
    dtype: str  #: in librocm_ck's words, such as "BF16"
    shape: str  #: such as "m, k/128"
    is_batched: bool  #: it may have a further dimension, in front
    is_optional: bool


def load_families(library: str | os.PathLike[str]) -> None:
    """Adds the families that a shared library exports, and the packs in `rocm_ck/` beside it."""
    from . import _library

    _library.load_families(os.path.realpath(library))


def operations() -> dict[str, dict[str, str]]:
    """Every operation's name, with its fields and their defaults."""
    from ._library import list_operations

    found: dict[str, dict[str, str]] = {}
    for row in list_operations():
        found.setdefault(row["operation"], {})[row["field"]] = row["default"]
    return found


def _unpacked(argument: Argument, view: View) -> View:
    """Arrays hold 4-bit elements as bytes, two to each along the contiguous dimension."""
    dtype = FROM_NATIVE[argument.dtype]
    if DTYPES[dtype].bits != 4 or view.bits != 8:
        return view
    if 1 not in view.strides:
        raise ValueError(f"{argument.name} has the strides {view.strides}, but one must be 1")
    return view.unpack(view.strides.index(1), dtype)


class Operation:
    """An operation with its fields, to be called with its tensors and scalars by name.

        norm = Operation("rowwise", op="RmsNorm", dtype=x.dtype)
        y = norm(x=x, weight=weight, epsilon=1e-6)

    A call allocates the required outputs that you leave out, and returns every output that there
    then is, in the order of `arguments`. Unlike the operators it never copies, so the strides must
    suit the kernel. It has no gradient.
    """

    def __init__(self, name: str, /, **fields: object) -> None:
        from ._library import Handle

        self.name = name
        self._fields = {
            key: value if isinstance(value, str | int) else name_of(value)
            for key, value in fields.items()
        }
        self.arguments = tuple(
            Argument(
                *(row["name"], row["kind"], row["dtype"], row["shape"]),
                *(row["batched"] == "true", row["optional"] == "true"),
            )
            for row in Handle(name, self._fields).arguments()
        )
        self._names = dict.fromkeys(each.name for each in self.arguments)
        self._tensors = [each.name for each in self.arguments if each.kind != "scalar"]
        self._outputs = [each for each in self.arguments if each.kind == "output"]
        parameters = [Parameter("the first tensor", "View", False)]
        for each in self.arguments:
            number = "int" if each.dtype[0] in "IU" else "float"
            kind = {"input": "View", "output": "Written", "scalar": number}[each.kind]
            parameters.append(Parameter(each.name, kind, each.is_optional or kind == "Written"))
        self._operator = Operator(name, self._planner, parameters, len(self._outputs))

    def __repr__(self) -> str:
        listed = (
            f"{each.name}: {each.kind} {each.dtype}"
            + (f"[{each.shape}]" if each.shape else "")
            + (", optional" if each.is_optional else "")
            for each in self.arguments
        )
        return f"<Operation {self.name}({'; '.join(listed)})>"

    def __call__(self, **arguments: Any) -> Any:
        if unknown := arguments.keys() - self._names:
            raise TypeError(f"there is no argument {min(unknown)} in {self}")
        tensors = [each for name in self._tensors if (each := arguments.get(name)) is not None]
        if not tensors:
            raise TypeError(f"no tensor was given to {self}")
        values = [arguments.get(name) for name in self._names]
        if is_tensor(tensors[0]):
            import rocm_ck.torch._ops as ops

            return ops.call_undeclared(self._operator, [tensors[0], *values])
        return call_directly(self._operator, None, tensors[0], *values)

    def _shape_of(self, output: Argument, given: dict[str, Any]) -> Shape:
        """From the sizes that the given tensors' shapes name."""
        sizes: dict[str, int] = {}
        batch: Shape = ()
        for each in self.arguments:
            view = given[each.name]
            if not isinstance(view, View):
                continue
            if each.shape == output.shape == "...":
                return view.shape
            extents = each.shape.split(", ")
            if each.is_batched and view.rank > len(extents) and batch in ((), (1,)):
                batch = view.shape[:1]
            elif view.rank != len(extents) and not each.is_batched and each.shape != "...":
                raise ValueError(f"{each.name} has the shape {view.shape}, not ({each.shape})")
            for extent, length in zip(reversed(extents), reversed(view.shape), strict=False):
                if (found := re.fullmatch(r"(\w+)(?:\+(\d+))?", extent)) and extent != "any":
                    sizes.setdefault(found[1], length - int(found[2] or 0))
        shape = list(batch if output.is_batched else ())
        for extent in output.shape.split(", "):
            found = re.fullmatch(r"(\w+)(?:/(\d+))?(?:\+(-?\d+))?", extent)
            if found is None or not (found[1] in sizes or found[1].isdigit()):
                raise TypeError(
                    f"the shape of {output.name}, ({output.shape}), does not follow from the "
                    "inputs: pass an array for it"
                )
            whole = int(found[1]) if found[1].isdigit() else sizes[found[1]]
            shape.append(-(-whole // int(found[2] or 1)) + int(found[3] or 0))
        return tuple(shape)

    def _planner(self, plan: Plan, first: View, *values: Any) -> Planned:
        given = {
            each.name: _unpacked(each, value) if isinstance(value, View) else value
            for each, value in zip(self.arguments, values, strict=True)
        }
        for each in self._outputs:
            if given[each.name] is None and not each.is_optional:
                # What only moves bits is declared unsigned, and keeps its input's dtype.
                dtype = FROM_NATIVE[each.dtype]
                is_bits = dtype == f"uint{first.bits}" and each.dtype == self.arguments[0].dtype
                shape = self._shape_of(each, given)
                given[each.name] = plan.result(shape, first.dtype if is_bits else dtype)
        yield tuple(given[each.name] for each in self._outputs if given[each.name] is not None)
        plan.run(self.name, self._fields, **given)
