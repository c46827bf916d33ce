"""Attention without a cache, under PyTorch's name and FlashAttention's."""

from __future__ import annotations

import os
from collections.abc import Sequence
from math import inf, prod
from typing import Any, NamedTuple, cast

from ._arrays import Array, Placeholder, is_tensor, namespace_of, needs_gradient
from ._checks import check_broadcast, check_rank, check_shape, common_dtype
from ._decoding import attend_to_cache
from ._dispatch import Planned, call, operator
from ._errors import UnavailableError
from ._plan import Plan, Varying
from ._products import gemm
from ._view import Shape, View, broadcast

# From here on, sharing one query's keys among workgroups is worth a further kernel.
_MANY_KEYS = 256
_LARGEST_HEAD = 256


class _Problem(NamedTuple):
    """The arguments of the operator `attention`.

    `layout` orders batch, heads, sequence and head size, where t is all sequences' tokens.
    `window` counts the keys seen before and after the diagonal, with -1 for all.
    """

    q: View
    k: View
    v: View
    bias: View | None
    sinks: View | None
    slopes: View | None
    starts_q: View | None
    starts_k: View | None
    seed: Varying | None
    layout: str
    scale: float | None
    window: Shape
    top_left: bool
    softcap: float
    dropout: float
    grouped: bool
    deterministic: bool

    def heads_first(self, view: View) -> View:
        """As [..., heads, sequence, head size]."""
        if self.layout != "bhsd":
            return view.swap(-3, -2)
        return view if view.rank > 2 else view.insert(0)

    def as_given(self, shape: Shape) -> Shape:
        if self.layout != "bhsd":
            return (*shape[:-3], shape[-2], shape[-3], shape[-1])
        return shape if max(self.q.rank, self.k.rank, self.v.rank) > 2 else shape[1:]

    def allocate(self, plan: Plan, shape: Shape, like: View) -> View:
        """With heads and rows in `like`'s order, so that the usual transposes copy nothing."""
        shape = self.as_given(shape)
        order = list(range(len(shape)))
        if like.rank > 2 and 0 < like.strides[-3] < like.strides[-2]:
            order[-3], order[-2] = order[-2], order[-3]
        return plan.result(shape, self.q.dtype, order)

    def shapes(self) -> tuple[Shape, Shape, Shape]:
        """Checks everything, and gives the shapes of q, k and v after broadcasting."""
        common_dtype(query=self.q, key=self.k, value=self.v)
        rank = {"bshd": 4, "thd": 3}.get(self.layout)
        for name, view in (("query", self.q), ("key", self.k), ("value", self.v)):
            check_rank(name, view, rank or 2, rank)
        q, k, v = (self.heads_first(view).shape for view in (self.q, self.k, self.v))
        if q[-1] != k[-1] or k[-2] != v[-2]:
            what = "head size" if q[-1] != k[-1] else "length"
            raise ValueError(
                f"query {self.q.shape}, key {self.k.shape} and value {self.v.shape} "
                f"disagree in the keys' {what}"
            )
        batch = broadcast(**{"query's batch": q[:-3], "key's": k[:-3], "value's": v[:-3]})
        (heads_k,) = broadcast(**{"key's heads": k[-3:-2], "value's": v[-3:-2]})
        heads = heads_k if q[-3] == 1 and not self.grouped else q[-3]
        if heads != heads_k and (heads_k == 0 or heads % heads_k != 0):
            raise ValueError(f"query has {heads} heads, which key's {heads_k} do not divide")
        if heads != heads_k and heads_k != 1 and not self.grouped:
            raise ValueError(f"query has {heads} heads and key has {heads_k}: pass enable_gqa=True")
        check_broadcast("attn_mask", self.bias, (*batch, heads, q[-2], k[-2]))
        check_shape("sinks", self.sinks, (heads,))
        if self.starts_q is not None:
            check_rank("cu_seqlens_q", self.starts_q, 1, 1)
            check_shape("cu_seqlens_k", self.starts_k, self.starts_q.shape)
        check_broadcast("alibi_slopes", self.slopes, (self.sequences(batch), heads))
        if self.scale is not None and not self.scale > 0:
            raise ValueError(f"the scale is {self.scale}, but must be positive")
        if not 0 <= self.dropout < 1 or len(self.window) != 2:
            raise ValueError(
                f"dropout_p, {self.dropout}, must be from 0 to below 1, "
                f"and window_size, {self.window}, two numbers"
            )
        return (*batch, heads, *q[-2:]), (*batch, heads_k, *k[-2:]), (*batch, heads_k, *v[-2:])

    def sequences(self, batch: Shape) -> int:
        return prod(batch) if self.starts_q is None else self.starts_q.shape[0] - 1

    def read(self, plan: Plan, view: View, shape: Shape) -> View:
        """As the kernels take it: with one batch dimension, and rows that suit the fast ones."""
        view = self.heads_first(view)
        if not view.is_contiguous_along(-1) or (shape[-1] % 8 == 0 and not view.has_aligned_rows()):
            view = plan.packed(view)
        return plan.read_as(view.expand(shape), prod(shape[:-3]), *shape[-3:])

    def write(self, plan: Plan, view: View) -> View:
        view = self.heads_first(view)
        return plan.write_as(view, prod(view.shape[:-3]), *view.shape[-3:])

    def mask(self, queries: int, keys: int) -> tuple[str, dict[str, float]]:
        left, right = (max(side, -1) for side in self.window)
        is_batch = self.starts_q is None
        if left < 0 and (right < 0 or (is_batch and queries == 1 and not self.top_left)):
            return "NO_MASK", {}
        if right != 0:
            return "GENERIC", {"window_left": left, "window_right": right}
        is_top_left = self.top_left or (is_batch and queries == keys)
        return "TOP_LEFT_CAUSAL" if is_top_left else "BOTTOM_RIGHT_CAUSAL", {"window_left": left}

    def bind(self, plan: Plan) -> tuple[dict[str, object], dict[str, Any]]:
        """The fields and arguments that forward and backward share."""
        q, k, v = self.shapes()
        if max(q[-1], v[-1]) > _LARGEST_HEAD and self.q.dtype != "float32":
            raise UnavailableError(f"head sizes go up to {_LARGEST_HEAD}, not {max(q[-1], v[-1])}")
        mask, window = self.mask(q[-2], k[-2])
        fields: dict[str, object] = {"dtype": self.q.dtype, "mask": mask}
        given: dict[str, Any] = {"scale": self.scale, **window}
        for name, view, shape in (("Q", self.q, q), ("K", self.k, k), ("V", self.v, v)):
            given[name] = self.read(plan, view, shape)
        if self.bias:
            scores = (*q[:-1], k[-2])
            bias = plan.cast(self.bias, self.q.dtype).expand(scores)
            fields["bias_type"] = "ELEMENTWISE"
            given["BIAS"] = plan.read_as(bias, prod(scores[:-3]), *scores[-3:])
        elif self.slopes:
            fields["bias_type"] = "ALIBI"
            slopes = plan.cast(self.slopes, "float32")
            given["BIAS"] = slopes.expand((self.sequences(q[:-3]), q[-3]))
        if self.starts_q:
            fields["mode"] = "GROUP"
            given["SEQSTART_Q"] = plan.integers(self.starts_q)
            given["SEQSTART_K"] = plan.integers(self.starts_k)
        if self.dropout:
            fields["dropout"] = True
            given |= {"keep_probability": 1 - self.dropout, "seed": self.seed}
        if self.softcap:
            fields["softcap"], given["softcap"] = True, self.softcap
        if self.sinks:
            fields["sinks"], given["SINKS"] = True, plan.cast(self.sinks, "float32")
        return fields, given


def _divide_batch(plan: Plan) -> None:
    tensors = plan.steps[-1].tensors
    if "SEQSTART_Q" in tensors:
        return
    names = (name for name in tensors if not name.endswith("SINKS"))
    parts = plan.divide_batch(tensors["Q"].shape[0], *names)
    if len(parts) > 1 and "DSINKS" in tensors:
        raise UnavailableError(f"sinks have no gradient in a batch of {tensors['Q'].shape[0]}")
    for index, part in enumerate(parts):
        if "seed" in part.scalars:
            part.scalars["offset"] = index


def _in_float32(plan: Plan, problem: _Problem, given: dict[str, Any], out: View) -> None:
    """No attention kernel takes float32, so this stores the scores."""
    if problem.dropout or problem.softcap or problem.sinks or problem.slopes or problem.starts_q:
        raise UnavailableError(
            "in float32, attention has no dropout, softcap, sinks, slopes or variable lengths: "
            "use float16 or bfloat16"
        )
    q, k, v = given["Q"], given["K"], given["V"]
    (batch, heads, queries, size), (_, heads_k, keys, _) = q.shape, k.shape
    groups = (batch, heads_k, heads // heads_k, queries)
    scores = plan.temporary((batch, heads, queries, keys), "float32")
    by_group = plan.write_as(scores, *groups, keys)
    gemm(plan, plan.read_as(q, *groups, size), k.insert(2).swap(), by_group)
    plan.map("Mul", scores, scores, plan.number(problem.scale or max(size, 1) ** -0.5))
    if "BIAS" in given:
        plan.map("Add", scores, scores, given["BIAS"])
    left, right = problem.window
    if left >= 0 or right >= 0:
        # A mask is constant along each diagonal, so all of its rows are views of one line.
        line = plan.fill(plan.temporary((queries + keys,), "float32"), -inf)
        diagonal = queries if problem.top_left else keys
        first = max(diagonal - left, 0) if left >= 0 else 0
        end = min(diagonal + right + 1, line.size) if right >= 0 else line.size
        plan.fill(line.narrow(0, first, end - first), 0)
        plan.map("Add", scores, scores, line.restride((queries, keys), (-1, 1), queries))
    rows = plan.write_as(scores, batch * heads * queries, keys)
    plan.run("rowwise", {"op": "Softmax", "dtype": "float32"}, x=rows, y=rows)
    gemm(plan, by_group, v.insert(2), plan.write_as(plan.stage(out), *groups, v.shape[-1]))


@operator(2)
def _attention(
    plan: Plan,
    q: View,
    k: View,
    v: View,
    bias: View | None,
    sinks: View | None,
    slopes: View | None,
    starts_q: View | None,
    starts_k: View | None,
    seed: Varying | None,
    layout: str,
    scale: float | None,
    window: Shape,
    top_left: bool,
    softcap: float,
    dropout: float,
    grouped: bool,
    deterministic: bool,
    keep_lse: bool,
) -> Planned:
    problem = _Problem(
        *(q, k, v, bias, sinks, slopes, starts_q, starts_k, seed, layout, scale, window),
        *(top_left, softcap, dropout, grouped, deterministic),
    )
    of_q, of_k, of_v = problem.shapes()
    result = problem.allocate(plan, (*of_q[:-1], of_v[-1]), q)
    lse = plan.result(of_q[:-1], "float32") if keep_lse and q.dtype != "float32" else None
    yield result, lse
    fields, given = problem.bind(plan)
    out = problem.write(plan, result)
    batch, _, queries, _ = out.shape
    is_plain = not (bias or slopes or starts_q or dropout or lse or top_left)
    if q.dtype == "float32":
        _in_float32(plan, problem, given, out)
    elif is_plain and queries == 1 and of_k[-2] >= _MANY_KEYS and of_q[-1] == of_v[-1] in (64, 128):
        attend_to_cache(
            plan,
            *(each.swap(1, 2) for each in (given["Q"], given["K"], given["V"], out)),
            LENGTHS=plan.repeated(of_k[-2], batch),
            SINKS=given.get("SINKS"),
            scale=scale,
            softcap=softcap,
            window_left=max(window[0], -1),
        )
    else:
        lse = lse and plan.write_as(lse, *out.shape[:-1])
        plan.run("attention", fields, O=out, LSE=lse, **given)
        _divide_batch(plan)


@operator(5)
def _attention_backward(
    plan: Plan,
    d_out: View,
    result: View,
    lse: View,
    q: View,
    k: View,
    v: View,
    bias: View | None,
    sinks: View | None,
    slopes: View | None,
    starts_q: View | None,
    starts_k: View | None,
    seed: Varying | None,
    layout: str,
    scale: float | None,
    window: Shape,
    top_left: bool,
    softcap: float,
    dropout: float,
    grouped: bool,
    deterministic: bool,
    bias_grad: bool,
) -> Planned:
    """The gradients have the shapes after broadcasting."""
    problem = _Problem(
        *(q, k, v, bias, sinks, slopes, starts_q, starts_k, seed, layout, scale, window),
        *(top_left, softcap, dropout, grouped, deterministic),
    )
    of_q, of_k, of_v = problem.shapes()
    dq, dk, dv = (problem.allocate(plan, *each) for each in ((of_q, q), (of_k, k), (of_v, v)))
    d_bias = plan.result((*of_q[:-1], of_k[-2]), q.dtype) if bias_grad else None
    d_sinks = sinks and plan.result(sinks.shape, "float32")
    yield dq, dk, dv, d_bias, d_sinks
    fields, given = problem.bind(plan)
    of_out = (*of_q[:-1], of_v[-1])
    rows = given["Q"].shape[:-1]
    if starts_q:  # rows that belong to no sequence are not written
        for each in (dq, dk, dv):
            plan.fill(each, 0)
    plan.run(
        "attention_backward",
        {**fields, "bias_grad": bias_grad, "deterministic": deterministic},
        O=problem.read(plan, result, of_out),
        DO=problem.read(plan, d_out, of_out),
        LSE=plan.read_as(lse, *rows),
        DQ=problem.write(plan, dq),
        DK=problem.write(plan, dk),
        DV=problem.write(plan, dv),
        DBIAS=d_bias and plan.write_as(d_bias, *rows, of_k[-2]),
        DSINKS=d_sinks,
        **given,
    )
    _divide_batch(plan)


def _seed(like: object, dropout: float) -> object:
    if not dropout:
        return None
    if is_tensor(like):
        return namespace_of(like).randint(1 << 62, (), device="cpu")
    return Varying(int.from_bytes(os.urandom(7), "little"))


def additive(mask: Any, like: Any) -> Any:
    """A boolean mask as 0 and -inf, which is what the kernels take."""
    if mask is None or not str(mask.dtype).endswith("bool"):
        return mask
    if isinstance(mask, Placeholder):
        return Placeholder(mask.shape, like.dtype)
    module = namespace_of(mask)
    if is_tensor(mask):
        return module.full_like(mask, -inf, dtype=like.dtype).masked_fill_(mask, 0)
    return module.where(mask, *(module.asarray(each, dtype=like.dtype) for each in (0, -inf)))


def scaled_dot_product_attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    softcap: float = 0.0,
    sinks: Array | None = None,
    out: Array | None = None,
) -> Array:
    """As PyTorch's, on [..., heads, sequence, head size], with head sizes up to 256.

    Only float32 stores the matrix of scores. A row that sees no key gives zeros.

    Args:
        softcap: If not 0, each score becomes `softcap * tanh(score / softcap)`.
        sinks: For each head, one more score in every softmax, whose value is zero.
    """
    result, _ = call(
        _attention,
        out,
        *(query, key, value, additive(attn_mask, query), sinks, None, None, None),
        *(_seed(query, dropout_p), "bhsd", scale, (-1, 0 if is_causal else -1), is_causal),
        *(softcap, dropout_p, enable_gqa, False),
        needs_gradient(query, key, value, attn_mask, sinks),
    )
    return cast(Array, result)


def flash_attn_func(
    q: Array,
    k: Array,
    v: Array,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Array | None = None,
    deterministic: bool = False,
    *,
    sinks: Array | None = None,
    out: Array | None = None,
) -> Array:
    """As FlashAttention's, on [batch, sequence, heads, head size].

    `causal` and `window_size` count from the diagonal that ends at the last query and key.
    """
    result, _ = call(
        _attention,
        out,
        *(q, k, v, None, sinks, alibi_slopes, None, None, _seed(q, dropout_p), "bshd"),
        *(softmax_scale, (window_size[0], 0 if causal else window_size[1]), False),
        *(softcap, dropout_p, True, deterministic, needs_gradient(q, k, v, sinks)),
    )
    return cast(Array, result)


def flash_attn_varlen_func(
    q: Array,
    k: Array,
    v: Array,
    cu_seqlens_q: Array,
    cu_seqlens_k: Array,
    max_seqlen_q: int | None = None,
    max_seqlen_k: int | None = None,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Array | None = None,
    deterministic: bool = False,
    *,
    sinks: Array | None = None,
    out: Array | None = None,
) -> Array:
    """As FlashAttention's, on [tokens, heads, head size], with one sequence after another.

    Args:
        cu_seqlens_q, cu_seqlens_k: Each sequence's first token, and then the end of the last.
        max_seqlen_q, max_seqlen_k: Not needed.
    """
    result, _ = call(
        _attention,
        out,
        *(q, k, v, None, sinks, alibi_slopes, cu_seqlens_q, cu_seqlens_k, _seed(q, dropout_p)),
        *("thd", softmax_scale, (window_size[0], 0 if causal else window_size[1]), False),
        *(softcap, dropout_p, True, deterministic, needs_gradient(q, k, v, sinks)),
    )
    return cast(Array, result)
