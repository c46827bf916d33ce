"""Compares the references of a mixture of experts with PyTorch, in float64.

usage: references.py LIBRARY, which is built from references.cpp
"""

import ctypes as c
import itertools
import sys

try:
    import torch
    import torch.nn.functional as F
except ImportError:
    print("skipped: PyTorch is not installed")
    sys.exit(77)

Tensor = torch.Tensor
library = c.CDLL(sys.argv[1])
torch.set_default_dtype(torch.float64)


def call(name: str, *arguments: Tensor | float | None) -> None:
    def plain(argument: Tensor | float | None) -> object:
        if isinstance(argument, Tensor):
            return c.c_void_p(argument.data_ptr())
        return c.c_double(argument) if isinstance(argument, float) else argument

    getattr(library, name)(*map(plain, arguments))


def compare_routing(groups: int, top_groups: int, has_bias: bool, renormalize: bool) -> None:
    x, bias, k = 2 * torch.randn(64), torch.randn(64) / 2 if has_bias else None, 6
    weights, indices = torch.empty(k), torch.empty(k)
    call("routeBySigmoid", 64, x, bias, k, groups, top_groups, renormalize, 2.5, weights, indices)

    biased = (x.sigmoid() + (0 if bias is None else bias)).view(groups, -1)
    merit = biased.topk(2 if has_bias else 1).values.sum(1)
    biased[merit.topk(groups - top_groups, largest=False).indices] = -torch.inf
    chosen = biased.flatten().topk(k).indices
    scores = x.sigmoid()[chosen]
    assert torch.equal(indices.long(), chosen)
    torch.testing.assert_close(weights, 2.5 * scores / (scores.sum() if renormalize else 1))


def compare_sort() -> None:
    ids, experts, first = torch.randint(-1, 16, (200,)), 4, 8
    order, offsets, places = torch.empty(200), torch.empty(experts + 1), torch.empty(200)
    call("sortChoices", 200, ids.double(), experts, first, order, offsets, places)

    is_local = (ids >= first) & (ids < first + experts)
    keys = (ids - first).where(is_local, experts).sort(stable=True)
    assert torch.equal(order.long(), keys.indices)
    assert torch.equal(offsets.long(), torch.searchsorted(keys.values, torch.arange(experts + 1)))
    assert torch.equal(places.long(), keys.indices.argsort().where(is_local, -1))


def compare_embedding() -> None:
    table, ids, weights = torch.randn(9, 20), torch.randint(9, (1, 5)), torch.randn(1, 5)
    y = torch.empty(1, 20)
    call("weightedSum", 5, 20, table[ids], weights, y)
    bag = F.embedding_bag(ids, table, mode="sum", per_sample_weights=weights)
    torch.testing.assert_close(y, bag)


def through_fp8(row: Tensor) -> Tensor:
    blocks = row.view(-1, 128)
    scales = blocks.abs().amax(1, keepdim=True) / 448
    return ((blocks / scales).to(torch.float8_e4m3fn).double() * scales).flatten()


def compare_layer(is_fp8: bool, is_gelu: bool) -> None:
    experts, hidden, inner = 3, 128, 256
    gate_up = torch.randn(experts, 2 * inner, hidden) / hidden**0.5
    down = torch.randn(experts, hidden, inner) / inner**0.5
    x, ids, weights = torch.randn(hidden), torch.tensor([2.0, -1, 0, 3]), torch.rand(4)
    y = torch.empty(2, hidden)
    call("layer", is_fp8, is_gelu, experts, hidden, inner, 4, gate_up, down, x, ids, weights, y)

    operand = through_fp8 if is_fp8 else torch.clone
    expected = torch.zeros(hidden)
    for slot in (0, 2):
        gate, up = F.linear(operand(x), gate_up[int(ids[slot])]).chunk(2)
        activated = (F.gelu if is_gelu else F.silu)(gate) * up
        expected += weights[slot] * F.linear(operand(activated), down[int(ids[slot])])
    # Where fp32 might round to either of two fp8 numbers, the reference lies between them.
    value, error = y
    assert ((value - expected).abs() <= (error if is_fp8 else 1e-12)).all()
    assert error.norm() < expected.norm() / 20


def main() -> None:
    torch.manual_seed(1)
    both = (False, True)
    for grouping, has_bias, renormalize in itertools.product(((1, 1), (8, 3)), both, both):
        for _ in range(10):
            compare_routing(*grouping, has_bias, renormalize)
    compare_sort()
    compare_embedding()
    for is_fp8, is_gelu in itertools.product(both, both):
        compare_layer(is_fp8, is_gelu)
    print(f"the references agree with PyTorch {torch.__version__}")


main()
