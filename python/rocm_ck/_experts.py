"""Mixture of experts: routing, and the experts themselves."""

from __future__ import annotations

from math import prod
from typing import cast

from ._arrays import Array
from ._checks import check_rank, check_shape, choose, common_dtype
from ._dispatch import Planned, call, operator
from ._dtypes import HALVES, name_of
from ._plan import Plan
from ._view import View


def _route(
    plan: Plan,
    operation: str,
    fields: dict[str, object],
    input: View,
    k: int,
    bias: View | None = None,
    **scalars: float,
) -> Planned:
    dtype = common_dtype(input=input)
    check_rank("input", input, 1)
    *outer, experts = input.shape
    check_shape("bias", bias, (experts,))
    if not 0 <= k <= experts:
        raise ValueError(f"k is {k}, but input has the shape {input.shape}")
    weights, indices = plan.result((*outer, k), "float32"), plan.result((*outer, k), "int32")
    yield weights, indices
    plan.run(
        operation,
        {"dtype": dtype, **fields},
        x=plan.read_as(input, prod(outer), experts),
        weights=plan.write_as(weights, prod(outer), k),
        indices=plan.write_as(indices, prod(outer), k),
        bias=plan.optional(bias, "float32"),
        **scalars,
    )


@operator(2)
def _topk_softmax(plan: Plan, input: View, k: int, renormalize: bool) -> Planned:
    return _route(plan, "topk_softmax", {"renormalize": renormalize}, input, k)


def topk_softmax(input: Array, k: int, renormalize: bool = False) -> tuple[Array, Array]:
    """The k largest entries of each row's softmax in float32, and their int32 indices.

    With `renormalize`, the k add up to 1.
    """
    weights, indices = call(_topk_softmax, None, input, k, renormalize)
    return weights, indices


@operator(2)
def _topk_sigmoid(
    plan: Plan,
    input: View,
    bias: View | None,
    k: int,
    renormalize: bool,
    groups: int,
    top_groups: int,
    scale: float,
) -> Planned:
    scalars = {"renormalize": renormalize, "groups": groups, "top_groups": top_groups}
    return _route(plan, "topk_sigmoid", {}, input, k, bias, scale=scale, **scalars)


def topk_sigmoid(
    input: Array,
    k: int,
    renormalize: bool = False,
    *,
    bias: Array | None = None,
    groups: int = 1,
    top_groups: int = 1,
    scale: float = 1.0,
) -> tuple[Array, Array]:
    """As `topk_softmax`, with sigmoids for scores, as DeepSeek-V3 routes.

    Args:
        bias: Added to the scores only to choose by.
        groups, top_groups: Only the experts of the best groups can be chosen.
        scale: Multiplies the weights.
    """
    options = (k, renormalize, groups, top_groups, scale)
    weights, indices = call(_topk_sigmoid, None, input, bias, *options)
    return weights, indices


@operator()
def _fused_moe(
    plan: Plan,
    input: View,
    gate_up: View,
    down: View,
    weights: View,
    ids: View,
    gate_up_scale: View | None,
    down_scale: View | None,
    activation: str,
    first_expert: int,
) -> Planned:
    dtype = common_dtype(HALVES, input=input)
    check_rank("input", input, 1)
    check_rank("down", down, 3, 3)
    *outer, hidden = input.shape
    experts, _, intermediate = down.shape
    check_shape("down", down, (experts, hidden, intermediate))
    check_shape("gate_up", gate_up, (experts, 2 * intermediate, hidden))
    check_shape("topk_ids", ids, (*outer, ids.shape[-1] if ids.rank else 1))
    check_shape("topk_weights", weights, ids.shape)
    fields = {"dtype": dtype, "weight_dtype": gate_up.dtype, "id_dtype": ids.dtype}
    fields["activation"] = choose("activation", {"silu": "Silu", "gelu": "Gelu"}, activation)
    y = plan.result(input.shape, dtype)
    yield y
    tokens = prod(outer)
    x = plan.rows(plan.read_as(input, tokens, hidden))
    plan.run(
        "fused_moe",
        fields,
        x=x if x.has_aligned_rows() else plan.packed(x),
        y=plan.write_as(y, tokens, hidden),
        ids=plan.read_as(ids, tokens, ids.shape[-1]),
        weights=plan.read_as(plan.cast(weights, "float32"), tokens, ids.shape[-1]),
        gate_up=plan.rows(gate_up),
        down=plan.rows(down),
        gate_up_scale=gate_up_scale,
        down_scale=down_scale,
        first_expert=first_expert,
    )


def fused_moe(
    input: Array,
    gate_up: Array,
    down: Array,
    topk_weights: Array,
    topk_ids: Array,
    *,
    activation: str = "silu",
    gate_up_scale: Array | None = None,
    down_scale: Array | None = None,
    first_expert: int = 0,
    out: Array | None = None,
) -> Array:
    """For each token of [..., hidden], the weighted sum of what its experts make of it.

    Args:
        gate_up: [experts, 2 * intermediate, hidden]: the gate's rows, then the up projection's.
        down: [experts, hidden, intermediate].
        topk_weights, topk_ids: [..., k], as `topk_softmax` gives them.
        activation: "silu" or "gelu".
        gate_up_scale, down_scale: For fp8 weights, a float32 factor for each 128 by 128.
        first_expert: The id of `gate_up[0]`. An id that has no weights here adds nothing.
    """
    options = (gate_up_scale, down_scale, activation, first_expert)
    return cast(
        Array, call(_fused_moe, out, input, gate_up, down, topk_weights, topk_ids, *options)
    )


@operator(3)
def _moe_sort(plan: Plan, ids: View, experts: int, first_expert: int) -> Planned:
    dtype = common_dtype(("int32", "int64"), topk_ids=ids)
    check_rank("topk_ids", ids, 2, 2)
    if experts < 0:
        raise ValueError(f"num_experts is {experts}")
    order, offsets = plan.result((ids.size,), "int32"), plan.result((experts + 1,), "int32")
    places = plan.result(ids.shape, "int32")
    yield order, offsets, places
    lists = {"sorted": order, "offsets": offsets, "places": plan.write_as(places, ids.size)}
    plan.run("moe_sort", {"id_dtype": dtype}, ids=ids, first_expert=first_expert, **lists)


def moe_sort(
    topk_ids: Array, num_experts: int, *, first_expert: int = 0
) -> tuple[Array, Array, Array]:
    """Groups the choices of [tokens, k] by expert, where choice `t * k + j` is token t's j-th.

    Returns:
        In int32: the choices by expert; where each expert's begin in those, and where the last
        one's end; and each choice's place there as [tokens, k], or -1 if it is not local.
    """
    order, offsets, places = call(_moe_sort, None, topk_ids, num_experts, first_expert)
    return order, offsets, places


@operator(2)
def _moe_smoothquant(
    plan: Plan, input: View, ids: View, smooth: View, dtype: str, first_expert: int
) -> Planned:
    fields = {"dtype": common_dtype(HALVES, input=input), "out_dtype": dtype}
    check_rank("input", input, 2, 2)
    check_rank("topk_ids", ids, 2, 2)
    check_shape("topk_ids", ids, (input.shape[0], ids.shape[1]))
    y, scale = plan.result((*ids.shape, input.shape[1]), dtype), plan.result(ids.shape, "float32")
    yield y, scale
    given = {"ids": plan.integers(ids), "smooth": plan.cast(smooth, "float32")}
    plan.run(
        "moe_smoothquant", fields, x=input, y=y, scale=scale, first_expert=first_expert, **given
    )


def moe_smoothquant(
    input: Array, topk_ids: Array, smooth: Array, dtype: object = "int8", *, first_expert: int = 0
) -> tuple[Array, Array]:
    """`quantize` of each token for each of its experts, with that one's row of `smooth`.

    Returns:
        [tokens, k, hidden] in `dtype`, and the float32 scales [tokens, k].
    """
    y, scale = call(_moe_smoothquant, None, input, topk_ids, smooth, name_of(dtype), first_expert)
    return y, scale
