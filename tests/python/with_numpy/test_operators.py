"""Each operator against NumPy in float64."""

import itertools
import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import rocm_ck as ck

FLOATS = pytest.mark.parametrize("dtype", [np.float16, np.float32])


def layouts(x):
    """The same values, row-major, column-major, reversed, and with gaps."""
    yield from (x, np.array(x, order="F"), np.flip(np.flip(x).copy()))
    yield np.stack([x, x], -1)[..., 1]


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def silu(x):
    return x / (1 + np.exp(-x))


gelu = np.vectorize(lambda x: x * (1 + math.erf(x / 2**0.5)) / 2)


@FLOATS
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 9), (9, 7)),
        ((9,), (9,)),
        ((9,), (2, 9, 3)),
        ((2, 3, 9), (9,)),
        ((2, 3, 4, 8), (8, 5)),
        ((2, 1, 4, 8), (3, 8, 5)),
        ((4, 1), (1, 3)),
        ((0, 4), (4, 3)),
        ((3, 0), (0, 2)),
    ],
)
def test_matmul(random, close, dtype, left, right):
    a, b = random(*left, dtype=dtype), random(*right, dtype=dtype)
    for x, y in itertools.product(layouts(a), layouts(b)):
        close(ck.matmul(x, y), np.asarray(a.astype(float) @ b))


@FLOATS
def test_products_with_addends(random, close, dtype):
    x, w, bias = random(2, 3, 16, dtype=dtype), random(6, 16, dtype=dtype), random(6, dtype=dtype)
    product = x.astype(float) @ w.T
    for weight in layouts(w):
        close(ck.linear(x, weight, bias), product + bias)
        close(ck.addmm(bias, x[0], weight.T, beta=3, alpha=0.5), 3.0 * bias + product[0] / 2)
    close(ck.baddbmm(bias * np.nan, x, np.stack([w.T, w.T]), beta=0), product)
    close(ck.linear(x[0, 0], w[0]), np.asarray(product[0, 0, 0]))
    close(ck.bmm(x, x.swapaxes(1, 2)), x.astype(float) @ x.swapaxes(1, 2))
    close(ck.mm(x[0], w.T), product[0])
    close(ck.matmul(x, w.T, tf32=True), product)


def test_a_batch_may_be_longer_than_a_grid():
    for function, shapes in (
        (ck.matmul, [(70000, 4, 4)] * 2),
        (ck.scaled_dot_product_attention, [(70000, 1, 4, 64)] * 3),
    ):
        answer = ck.query(function, *(ck.Placeholder(each, "float16") for each in shapes), on="cpu")
        assert answer and len(answer.kernels) == 2


def test_the_parts_of_a_long_batch(random, close, monkeypatch):
    monkeypatch.setattr("rocm_ck._plan._LARGEST_BATCH", 2)
    a, b, bias = random(5, 2, 8), random(5, 8, 3), random(3)
    close(ck.baddbmm(bias, a, b), a.astype(float) @ b + bias)
    q, k, mask = random(5, 1, 2, 64), random(5, 1, 3, 64), random(5, 1, 1, 3)
    assert len(ck.query(ck.scaled_dot_product_attention, q, k, k, mask).kernels) == 3
    close(ck.scaled_dot_product_attention(q, k, k, mask), attention(q, k, k, mask))


def test_fused_activations(random, close):
    x, w, bias = random(5, 16), random(6, 16), random(6)
    product = x.astype(float) @ w.T
    close(ck.linear(x, w, activation="relu"), np.maximum(product, 0))
    close(ck.linear(x, w, bias, activation="gelu"), gelu(product + bias))
    close(ck.linear(x, w, activation="swiglu"), silu(product[:, ::2]) * product[:, 1::2])


def test_quantised_products(random, close):
    x, w = random(5, 256), random(8, 256)
    (a, scale_a), (b, scale_b) = ck.quantize(x), ck.quantize(w)
    assert a.dtype == np.int8 and (abs(a * scale_a - x) <= 0.501 * scale_a).all()
    exact = a.astype(np.int32) @ b.T
    np.testing.assert_array_equal(ck.scaled_mm(a, b.T), exact)
    scaled = ck.scaled_mm(a, b.T, scale_a, scale_b.T, out_dtype=np.float16)
    close(scaled, exact * scale_a * scale_b.T)

    values = b.astype(int) % 16 - 8
    packed = (values[:, ::2] & 15 | (values[:, 1::2] & 15) << 4).astype(np.uint8)
    scales, zeros = random(8, 2), np.round(random(8, 2))
    weights = (values - zeros.repeat(128, 1)) * scales.astype(float).repeat(128, 1)
    close(ck.linear_int4(x, packed, scales, zeros), x @ weights.T)


def test_grouped_mm(random, close):
    a, b = random(7, 16), random(3, 16, 5)
    wanted = np.concatenate([a[:2].astype(float) @ b[0], a[2:].astype(float) @ b[2]])
    close(ck.grouped_mm(a, b, offs=np.array([2, 2, 7])), wanted)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bqhd,bkhd->bhqk", [(2, 3, 2, 8), (2, 5, 2, 8)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("ij,jk,kl->il", [(2, 3), (3, 4), (4, 5)]),
        ("ii", [(4, 4)]),
        ("i...->...", [(4, 3)]),
        ("i,j", [(4,), (3,)]),
    ],
)
def test_einsum(random, close, equation, shapes):
    operands = [random(*shape, dtype=np.float32) for shape in shapes]
    wanted = np.einsum(equation, *(each.astype(float) for each in operands), optimize=True)
    close(ck.einsum(equation, *operands), np.asarray(wanted))


@FLOATS
def test_rows(random, close, dtype):
    given, weight, bias = (random(*shape, dtype=dtype) for shape in ((3, 4, 6), (4, 6), (4, 6)))
    wide = given.astype(float)
    centred = wide - wide.mean((1, 2), keepdims=True)
    normed = centred / np.sqrt(wide.var((1, 2), keepdims=True) + 1e-5)
    for x in layouts(given):
        for dim in range(3):
            close(ck.softmax(x, dim), softmax(wide, dim))
            close(ck.amax(x, dim, keepdim=True), wide.max(dim, keepdims=True))
            np.testing.assert_array_equal(ck.argmax(x, dim), wide.argmax(dim), strict=True)
        close(ck.layer_norm(x, (4, 6), weight, bias), normed * weight + bias)
        close(ck.rms_norm(x, [6]), wide / np.sqrt((wide**2).mean(-1, keepdims=True)))
        close(ck.sum(x, (0, 2)), wide.sum((0, 2)))
        close(ck.sum(x), np.asarray(wide.sum()))
        assert ck.argmax(x) == wide.argmax()
    close(ck.sum(given[:, :0], 1), np.zeros((3, 6)))
    ids = np.array([[3, 0], [1, 3]])
    np.testing.assert_array_equal(ck.embedding(ids.T, weight), weight[ids.T])


def test_norms_of_sums(random, close):
    x, residual, weight = random(3, 40), random(3, 40), random(40)
    total = (x + residual).astype(float)
    wanted = total / np.sqrt((total**2).mean(-1, keepdims=True)) * weight
    for got, right in zip(ck.add_rms_norm(x, residual, weight), (wanted, total), strict=True):
        close(got, right)
    y, _, scale = ck.add_rms_norm_quantize(x, residual, weight)
    assert (abs(y * scale - wanted) <= 0.6 * scale).all()
    normed = (total - total.mean(-1, keepdims=True)) / total.std(-1, keepdims=True)
    close(ck.add_layer_norm(x, residual)[0], normed)
    close(ck.abs_amax(x, 1), abs(x).max(1))


def test_elementwise(random, close):
    given, row = random(2, 3, 8), random(3, 1)
    wide = given.astype(float)
    for x in layouts(given):
        close(ck.add(x, row), wide + row)
        close(ck.add(x, row, alpha=-0.3), wide - 0.3 * row.astype(float))
        close(ck.mul(x, 0.1), wide * 0.1)
        close(ck.mul(x, row.astype(np.float32)), wide * row)
        close(ck.gelu(x), gelu(wide))
        close(ck.silu_and_mul(x), silu(wide[..., :4]) * wide[..., 4:])
        np.testing.assert_array_equal(ck.copy(x, np.float32), given.astype("f4"), strict=True)
    many = np.arange(256).reshape([2] * 8).T
    np.testing.assert_array_equal(ck.copy(many), many)


def attention(q, k, v, bias=0):
    """On [..., heads, sequence, head size]."""
    k, v = (each.astype(float).repeat(q.shape[-3] // k.shape[-3], -3) for each in (k, v))
    return softmax(q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5 + bias) @ v


def flash(q, k, v, left=1 << 30):
    """Causal, on [..., sequence, heads, head size]."""
    behind = np.arange(-q.shape[-3], 0)[:, None] - np.arange(-k.shape[-3], 0)
    bias = np.where((behind >= 0) & (behind <= left), 0, -np.inf)
    return attention(*(each.swapaxes(-3, -2) for each in (q, k, v)), bias).swapaxes(-3, -2)


@FLOATS
def test_attention(random, close, dtype):
    q, k, v = (random(2, heads, rows, 64, dtype=dtype) for heads, rows in ((4, 5), (2, 7), (2, 7)))
    attend, seen = ck.scaled_dot_product_attention, np.tri(5, 7, dtype=bool)
    causal = attention(q, k, v, np.where(seen, 0, -np.inf))
    for each in layouts(q):
        close(attend(each, k, v, is_causal=True, enable_gqa=True), causal)
    close(attend(q, k, v, seen, enable_gqa=True), causal)
    bias = random(2, 1, 1, 7, dtype=dtype)
    close(attend(q, k[0, :1], v[0, :1], bias), attention(q, k[0, :1], v[0, :1], bias))
    close(attend(q[0, 0], k[0, 0], v[0, 0]), attention(q[0, :1], k[0, :1], v[0, :1])[0])
    q, k, v = (each.swapaxes(1, 2) for each in (q, k, v))
    close(ck.flash_attn_func(q, k, v, causal=True, window_size=(2, -1)), flash(q, k, v, 2))


def test_one_query_shares_its_keys_among_workgroups(random, close):
    q, k, v = random(2, 2, 1, 64), random(2, 1, 300, 64), random(2, 1, 300, 64)
    assert "paged" in ck.query(ck.scaled_dot_product_attention, q, k, v).kernels[-1]
    close(ck.scaled_dot_product_attention(q, k, v), attention(q, k, v))


def test_dropout_differs_between_calls(random):
    q, v = np.zeros((1, 1, 16, 64), np.float16), np.eye(16, 64, dtype=np.float16)
    first, second = (ck.scaled_dot_product_attention(q, q, v, dropout_p=0.5) for _ in range(2))
    assert set(np.unique(first)) == {0, 1 / 8} and (first != second).any()


def test_variable_lengths(random, close):
    q, k, v = random(7, 2, 64), random(12, 2, 64), random(12, 2, 64)
    got = ck.flash_attn_varlen_func(q, k, v, np.array([0, 3, 7]), np.array([0, 8, 12]), causal=True)
    close(got, np.concatenate([flash(q[:3], k[:8], v[:8]), flash(q[3:], k[8:], v[8:])]))


def rotate(x, positions):
    angles = positions[..., None, None] * 10000.0 ** (-np.arange(32) / 32)
    turned = (x[..., :32] + 1j * x[..., 32:].astype(float)) * np.exp(1j * angles)
    return np.concatenate([turned.real, turned.imag], -1)


def test_a_paged_cache(random, close):
    q, k, v = random(2, 2, 4, 64), random(2, 2, 2, 64), random(2, 2, 2, 64)
    keys, values = random(6, 4, 2, 64), random(6, 4, 2, 64)
    table, lengths = np.array([[4, 1, 0], [2, 5, 3]], np.int32), np.array([7, 2], np.int32)
    angles = np.arange(12)[:, None] * 10000.0 ** (-np.arange(32) / 32)
    tables = (each(angles).astype(np.float32) for each in (np.cos, np.sin))
    options = {"block_table": table, "causal": True, "rotary_interleaved": False}
    got = ck.flash_attn_with_kvcache(q, keys, values, k, v, *tables, lengths, **options)
    positions = lengths[:, None] + np.arange(2)
    close(ck.rotary_embedding(q, positions), rotate(q, positions))
    for i, end in enumerate(lengths + 2):
        own_k, own_v = (each[table[i]].reshape(12, 2, 64)[:end] for each in (keys, values))
        close(own_k[-2:], rotate(k, positions)[i])
        np.testing.assert_array_equal(own_v[-2:], v[i])
        close(got[i], flash(rotate(q, positions)[i], own_k, own_v))


def test_a_dense_cache(random, close):
    q, new, keys, values = random(2, 1, 2, 64), *(random(2, n, 2, 64) for n in (1, 9, 9))
    options = {"cache_seqlens": 4, "return_softmax_lse": True}
    got, lse = ck.flash_attn_with_kvcache(q, keys, values, new, new, **options)
    np.testing.assert_array_equal(keys[:, 4:5], new)
    close(got, flash(q, keys[:, :5], values[:, :5]))
    scores = np.einsum("bqhd,bkhd->bhqk", q.astype(float), keys[:, :5]) / 8
    close(lse, np.log(np.exp(scores).sum(-1)))
    order = np.array([1, 0], np.int32)
    got = ck.flash_attn_with_kvcache(q, keys, values, cache_batch_idx=order)
    close(got, flash(q, keys[order], values[order]))
    with pytest.raises(ValueError, match="10 keys, and the cache holds 9"):
        ck.flash_attn_with_kvcache(q, keys, values, new, new, cache_seqlens=9)


def windows(x, size, stride, pad, fill=0):
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), *[(pad, pad)] * 2], constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]


@FLOATS
@pytest.mark.parametrize("channels", [3, 8])
def test_convolution(random, close, dtype, channels):
    shapes = ((2, channels, 7, 6), (8, channels, 3, 3), (8,), (2, 8, 4, 3))
    given, w, bias, dy = (random(*shape, dtype=dtype) for shape in shapes)
    patches = windows(given, 3, 2, 1)
    wanted = np.einsum("nchwrs,kcrs->nkhw", patches, w) + bias[:, None, None]
    last = given.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2)
    for x in (given, last):
        close(ck.conv2d(x, w, bias, 2, 1), wanted)
        dw = ck.conv_weight_gradient(x, w.shape, dy, 2, 1)
        close(dw, np.einsum("nchwrs,nkhw->kcrs", patches, dy))
    assert ck.conv2d(last, w).strides[1] == last.itemsize
    close(ck.conv2d(given[0], w, bias, 2, 1, activation="relu"), np.maximum(wanted[0], 0))
    spread = np.zeros((2, channels, 9, 8))
    for r, s in itertools.product(range(3), repeat=2):
        part = np.einsum("nkhw,kc->nchw", dy.astype(float), w[..., r, s])
        spread[..., r : r + 8 : 2, s : s + 6 : 2] += part
    close(ck.conv_transpose2d(dy, w, None, 2, 1, (0, 1)), spread[..., 1:-1, 1:-1])


def test_pooling(random, close):
    x = random(2, 3, 7, 6)
    close(ck.max_pool2d(x, 3, 2, 1), windows(x, 3, 2, 1, -np.inf).max((4, 5)))
    close(ck.avg_pool2d(x, 2), windows(x, 2, 2, 0).mean((4, 5)))
    close(ck.unfold(x, 2), windows(x, 2, 1, 0).transpose(0, 1, 4, 5, 2, 3).reshape(2, 12, 30))


def test_experts(random, close):
    x, logits, gate_up, down = random(5, 32), random(5, 4), random(4, 32, 32) / 6, random(4, 32, 16)
    weights, ids = ck.topk_softmax(logits, 2)
    np.testing.assert_array_equal(ids, np.argsort(-logits)[:, :2])
    close(weights, np.take_along_axis(softmax(logits.astype(float)), ids, 1))
    scores = 1 / (1 + np.exp(-logits.astype(float)))
    close(ck.topk_sigmoid(logits, 2)[0], np.take_along_axis(scores, ids, 1))
    inner = np.einsum("th,tkih->tki", x.astype(float), gate_up[ids])
    each = np.einsum("tki,tkhi->tkh", silu(inner[..., :16]) * inner[..., 16:], down[ids])
    close(ck.fused_moe(x, gate_up, down, weights, ids), (each * weights[..., None]).sum(1))

    order, offsets, _ = ck.moe_sort(ids, 4)
    np.testing.assert_array_equal(order, np.argsort(ids.ravel(), kind="stable"))
    np.testing.assert_array_equal(np.diff(offsets), np.bincount(ids.ravel(), minlength=4))
    smooth = random(4, 32, dtype=np.float32)
    y, scale = ck.moe_smoothquant(x, ids, smooth)
    assert (abs(y - x[:, None] * smooth[ids] / scale[..., None]) <= 0.501).all()
