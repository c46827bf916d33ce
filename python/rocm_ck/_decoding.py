"""Attention over a cache, and rotary embedding."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, cast

from ._arrays import Array, Placeholder, is_array
from ._checks import check_broadcast, check_rank, check_shape, common_dtype
from ._dispatch import Planned, Written, call, operator
from ._dtypes import HALVES
from ._plan import Plan
from ._view import Shape, View

# Room for the parts of keys that are split among workgroups. With less, there are fewer splits.
_MOST_PARTIALS = 1 << 22
_USUAL_SPLITS = 64


def _tokens(plan: Plan, view: View) -> View:
    """As [tokens, heads, head size], with rows that move 16 bytes at a time."""
    view = plan.read_as(view, prod(view.shape[:-2]), *view.shape[-2:])
    return view if view.is_contiguous_along(-1) and view.has_aligned_rows() else plan.packed(view)


def attend_to_cache(
    plan: Plan, q: View, k: View, v: View | None, out: View, **others: View | float | None
) -> None:
    partials = min(2 * out.size * _USUAL_SPLITS, _MOST_PARTIALS)
    plan.run(
        "fmha_fwd_paged",
        {"dtype": q.dtype, "cache_dtype": k.dtype, "latent": v is None},
        Q=_tokens(plan, q),
        K_CACHE=k,
        V_CACHE=v,
        O=plan.write_as(out, prod(out.shape[:-2]), *out.shape[-2:]),
        PARTIALS=plan.temporary((partials,), "float32"),
        **others,
    )


def _rotation(plan: Plan, cos: View | None, sin: View | None, interleaved: bool) -> dict[str, Any]:
    if cos is None or sin is None:
        return {"interleaved": interleaved}
    tables = {"COS": cos, "SIN": sin}
    given = {name: plan.rows(plan.cast(table, "float32")) for name, table in tables.items()}
    return {**given, "rotary_dim": 2 * cos.shape[1], "interleaved": interleaved}


def _check_tables(cos: View | None, sin: View | None) -> None:
    if (cos is None) != (sin is None):
        raise ValueError("give both the cosines and the sines, or neither")
    if cos is not None:
        check_rank("the table of cosines", cos, 2, 2)
        check_shape("the table of sines", sin, cos.shape)


def _lengths(plan: Plan, lengths: View | None, length: int, batch: int) -> View | None:
    return plan.integers(lengths) if lengths else plan.repeated(length, batch)


def _check_sequences(
    q: View,
    k_cache: View,
    v_cache: View | None,
    lengths: View | None,
    length: int,
    table: View | None,
    starts: View | None,
) -> int:
    """Returns their number."""
    check_rank("q", q, 3 if starts else 4, 3 if starts else 4)
    check_rank("k_cache", k_cache, 4, 4)
    if v_cache is not None:
        check_shape("v_cache", v_cache, (*k_cache.shape[:3], *v_cache.shape[-1:]))
    batch = starts.size - 1 if starts else q.shape[0]
    check_shape("cache_seqlens", lengths, (batch,))
    if table is not None:
        check_shape("block_table", table, (batch, *table.shape[-1:]))
    elif k_cache.shape[0] < batch:
        raise ValueError(f"k_cache has the shape {k_cache.shape}, too small for {batch} sequences")
    room = k_cache.shape[1] * (table.shape[1] if table else 1)
    if lengths is None and not 0 <= length <= room:
        raise ValueError(f"the sequences would have {length} keys, and the cache holds {room}")
    return batch


@operator()
def _append_to_cache(
    plan: Plan,
    q: View,
    k_cache: Written,
    v_cache: Written | None,
    k: View,
    v: View | None,
    lengths: View | None,
    table: View | None,
    starts: View | None,
    k_scale: View | None,
    v_scale: View | None,
    cos: View | None,
    sin: View | None,
    length: int,
    interleaved: bool,
) -> Planned:
    """Gives the rotated q, if there are tables."""
    dtype = common_dtype(HALVES, q=q, k=k, v=v)
    batch = _check_sequences(q, k_cache, v_cache, lengths, length, table, starts)
    if (v is None) != (v_cache is None):
        raise ValueError("give both v and v_cache, or neither")
    check_shape("k", k, (*q.shape[:-2], *k_cache.shape[2:]))
    if v_cache is not None:
        check_shape("v", v, (*q.shape[:-2], *v_cache.shape[2:]))
    _check_tables(cos, sin)
    rotated = cos and plan.result(q.shape, dtype)
    yield (rotated,)
    plan.run(
        "fmha_append",
        {"dtype": dtype, "cache_dtype": k_cache.dtype},
        K=_tokens(plan, k),
        V=v and _tokens(plan, v),
        K_CACHE=k_cache,
        V_CACHE=v_cache,
        LENGTHS=_lengths(plan, lengths, length, batch),
        PAGE_TABLE=plan.integers(table),
        QUERY_STARTS=plan.integers(starts),
        K_SCALE=k_scale and k_scale.expand(k_cache.shape[2:3]),
        V_SCALE=v_scale and v_scale.expand(k_cache.shape[2:3]),
        Q=rotated and _tokens(plan, q),
        Q_OUT=rotated and plan.write_as(rotated, prod(q.shape[:-2]), *q.shape[-2:]),
        **_rotation(plan, cos, sin, interleaved),
    )


@operator(2)
def _paged_attention(
    plan: Plan,
    q: View,
    k_cache: View,
    v_cache: View | None,
    lengths: View | None,
    table: View | None,
    starts: View | None,
    k_scale: View | None,
    v_scale: View | None,
    sinks: View | None,
    slopes: View | None,
    length: int,
    head_dim_v: int | None,
    scale: float | None,
    window: Shape,
    softcap: float,
    splits: int,
    keep_lse: bool,
) -> Planned:
    dtype = common_dtype(HALVES, q=q)
    batch = _check_sequences(q, k_cache, v_cache, lengths, length, table, starts)
    check_shape("k_cache", k_cache, (*k_cache.shape[:3], q.shape[-1]))
    check_broadcast("k_descale", k_scale, k_cache.shape[2:3])
    check_broadcast("v_descale", v_scale, k_cache.shape[2:3])
    check_shape("alibi_slopes", slopes, q.shape[-2:-1])
    if (v_cache is None) == (head_dim_v is None):
        raise ValueError("give either v_cache, or head_dim_v for a latent cache")
    if scale is not None and not scale > 0:
        raise ValueError(f"the scale is {scale}, but must be positive")
    out = plan.result((*q.shape[:-1], v_cache.shape[3] if v_cache else head_dim_v or 0), dtype)
    lse = None
    if keep_lse:  # FlashAttention has the heads before the rows, and the kernel after them
        order = (1, 0) if starts else (0, 2, 1)
        lse = plan.result(tuple(q.shape[dim] for dim in order), "float32", order)
    yield out, lse
    attend_to_cache(
        plan,
        *(q, k_cache, v_cache, out),
        LENGTHS=_lengths(plan, lengths, length, batch),
        PAGE_TABLE=plan.integers(table),
        QUERY_STARTS=plan.integers(starts),
        K_SCALE=k_scale and k_scale.expand(k_cache.shape[2:3]),
        V_SCALE=v_scale and v_scale.expand(k_cache.shape[2:3]),
        LSE=lse and plan.write_as(lse.swap(), prod(q.shape[:-2]), q.shape[-2]),
        SINKS=plan.optional(sinks, "float32"),
        SLOPES=plan.optional(slopes, "float32"),
        scale=scale,
        softcap=softcap,
        window_left=max(window[0], -1),
        window_right=max(window[1], -1),
        splits=splits,
    )


def flash_attn_with_kvcache(
    q: Array,
    k_cache: Array,
    v_cache: Array | None,
    k: Array | None = None,
    v: Array | None = None,
    rotary_cos: Array | None = None,
    rotary_sin: Array | None = None,
    cache_seqlens: Array | int | None = None,
    cache_batch_idx: Array | None = None,
    cache_leftpad: None = None,
    block_table: Array | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    rotary_interleaved: bool = True,
    alibi_slopes: Array | None = None,
    num_splits: int = 0,
    return_softmax_lse: bool = False,
    *,
    cu_seqlens_q: Array | None = None,
    k_descale: Array | None = None,
    v_descale: Array | None = None,
    sinks: Array | None = None,
    head_dim_v: int | None = None,
    out: Array | None = None,
) -> Any:
    """As FlashAttention's: writes `k` and `v` into the caches, if given, and attends to those.

    Args:
        q, k, v: [batch, new tokens, heads, head size]; with `cu_seqlens_q`, all in one dimension.
        k_cache, v_cache: [batch, room, heads, head size], or with `block_table` [pages, page size,
            heads, head size]. Pages may have any size. They are never copied, so rows must be
            contiguous and aligned to 16 bytes.
        rotary_cos, rotary_sin: [positions, rotary size / 2], best in float32. They turn `q` and
            `k` by each token's own position, whether or not it is `causal`.
        cache_seqlens: The keys that each sequence had before this call.
        cache_leftpad: Not supported.
        alibi_slopes: [heads].
        k_descale, v_descale: For an fp8 cache, a float32 factor for all heads or for each.
        head_dim_v: Without a `v_cache`, as in MLA, each value is so many elements of its key.

    Returns:
        The output, and with `return_softmax_lse` also that, as [batch, heads, new tokens].
    """
    if cache_leftpad is not None:
        raise ValueError("cache_leftpad is not supported")
    if k is None and (v is not None or rotary_cos is not None):
        raise ValueError("v and rotary_cos need k")
    if k is not None and cache_seqlens is None:
        raise ValueError("k needs cache_seqlens, to say where it goes")
    table: Any = block_table
    lengths: Any = cache_seqlens
    rows: Any = cache_batch_idx
    starts: Any = cu_seqlens_q
    if rows is not None:
        if table is not None:
            raise ValueError("give cache_batch_idx or block_table, not both")
        is_real = not isinstance(rows, Placeholder)
        table = rows[:, None] if is_real else Placeholder((*rows.shape, 1), rows.dtype)
    if lengths is None:
        lengths = cast(Any, k_cache).shape[1] * (1 if table is None else table.shape[-1])
    # The kernels count the new tokens too.
    if k is not None and isinstance(starts, Placeholder):
        lengths = Placeholder((starts.shape[0] - 1,), "int32")
    elif k is not None and not isinstance(lengths, Placeholder):
        lengths = lengths + (cast(Any, k).shape[1] if starts is None else starts[1:] - starts[:-1])
    lengths, length = (lengths, 0) if is_array(lengths) else (None, lengths)
    cache = (lengths, table, starts, k_descale, v_descale)
    if k is not None:
        turn = (rotary_cos, rotary_sin, length, rotary_interleaved)
        rotated = call(_append_to_cache, None, q, k_cache, v_cache, k, v, *cache, *turn)
        q = q if rotary_cos is None else rotated
    result, lse = call(
        _paged_attention,
        out,
        *(q, k_cache, v_cache, *cache, sinks, alibi_slopes, length, head_dim_v, softmax_scale),
        *((window_size[0], 0 if causal else window_size[1]), softcap, num_splits),
        return_softmax_lse,
    )
    return (result, lse) if return_softmax_lse else result


@operator()
def _rotary_embedding(
    plan: Plan,
    input: View,
    positions: View,
    cos: View | None,
    sin: View | None,
    rotary_dim: int | None,
    theta: float,
    interleaved: bool,
) -> Planned:
    dtype = common_dtype(HALVES, input=input)
    check_rank("input", input, 3)
    check_broadcast("positions", positions, input.shape[:-2])
    _check_tables(cos, sin)
    y = plan.result(input.shape, dtype)
    yield y
    tokens = prod(input.shape[:-2])
    plan.run(
        "rotary",
        {"dtype": dtype},
        Q=_tokens(plan, input),
        Q_OUT=plan.write_as(y, tokens, *y.shape[-2:]),
        POSITIONS=plan.integers(plan.read_as(positions.expand(input.shape[:-2]), tokens)),
        **{"rotary_dim": rotary_dim, "theta": theta, **_rotation(plan, cos, sin, interleaved)},
    )


def rotary_embedding(
    input: Array,
    positions: Array,
    cos: Array | None = None,
    sin: Array | None = None,
    *,
    rotary_dim: int | None = None,
    theta: float = 10000.0,
    interleaved: bool = False,
    out: Array | None = None,
) -> Array:
    """Turns each head of [..., heads, head size] by its token's position, in [...].

    Args:
        cos, sin: [positions, rotary_dim / 2], in place of `rotary_dim` and `theta`.
        rotary_dim: Only the first so many elements of a head turn.
        interleaved: Partners are neighbours, as in GPT-J, and not half of `rotary_dim` apart.
    """
    options = (rotary_dim, theta, interleaved)
    return cast(Array, call(_rotary_embedding, out, input, positions, cos, sin, *options))
