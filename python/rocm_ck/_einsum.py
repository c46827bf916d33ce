"""Einstein summation, two operands at a time."""

from __future__ import annotations

from string import ascii_letters
from typing import Any, cast

from ._arrays import Array
from ._checks import common_dtype
from ._dispatch import Planned, call, operator
from ._plan import Plan
from ._view import View


@operator()
def _contract(plan: Plan, a: View, b: View | None, equation: str) -> Planned:
    dtype = common_dtype(a=a, b=b)
    inputs, output = equation.split("->")
    sizes: dict[str, int] = {}
    for labels, view in zip(inputs.split(","), (a, b), strict=True):
        for label, length in zip(labels, view.shape if view else (), strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = length
            elif length != 1 and length != sizes[label]:
                raise ValueError(f"in {equation}, {label} is both {sizes[label]} and {length}")
    c = plan.result(tuple(sizes[label] for label in output), dtype)
    yield c
    b = b or plan.constant(1, dtype).select(0)
    plan.run("contraction", {"dtype": dtype, "equation": equation}, a=a, b=b, c=c)


def _spell_out(equation: str, ranks: list[int]) -> tuple[list[str], str]:
    """The labels of each input and of the output, without any "..."."""
    left, arrow, output = equation.replace(" ", "").partition("->")
    inputs = left.split(",")
    if len(inputs) != len(ranks):
        raise ValueError(f"{equation} has {len(inputs)} operands, but {len(ranks)} were given")
    unused = "".join([letter for letter in ascii_letters if letter not in equation])
    spelled, dots = [], ""
    for labels, rank in zip(inputs, ranks, strict=False):
        letters = labels.replace("...", "", 1)
        missing = rank - len(letters)
        if missing < 0 or (missing > 0 and letters == labels):
            raise ValueError(f"in {equation}, '{labels}' is for an operand of {rank} dimensions")
        own = unused[:missing][::-1]
        dots = own if missing > len(dots) else dots
        spelled.append(labels.replace("...", own, 1))
    if not arrow:
        output = "..." + "".join([each for each in sorted(ascii_letters) if left.count(each) == 1])
    output, every = output.replace("...", dots, 1), "".join(spelled)
    if not all([label in ascii_letters for label in every]):
        raise ValueError(f"in {equation}, the labels must be letters")
    if not all([label in every and output.count(label) == 1 for label in output]):
        raise ValueError(f"in {equation}, each label of the output must be an input's, and once")
    return spelled, output


def einsum(equation: str, *operands: Array, out: Array | None = None) -> Array:
    """As `torch.einsum`, with up to six dimensions. Operands are contracted from the left."""
    given: Any = operands
    if len(given) == 1 and isinstance(given[0], list | tuple):
        given = given[0]
    inputs, output = _spell_out(equation, [len(each.shape) for each in given])
    result, labels = given[0], inputs[0]
    if len(given) == 1:
        return cast(Array, call(_contract, out, result, None, f"{labels},->{output}"))
    for i in range(1, len(given)):
        is_last = i == len(given) - 1
        both, later = labels + inputs[i], "".join(inputs[i + 1 :]) + output
        kept = "".join([x for at, x in enumerate(both) if x in later and x not in both[:at]])
        step = f"{labels},{inputs[i]}->{output if is_last else kept}"
        result, labels = call(_contract, out if is_last else None, result, given[i], step), kept
    return cast(Array, result)
