"""Results, gradients and custom ops, against the functions whose names the operators have."""

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode

import rocm_ck as ck

sdpa = F.scaled_dot_product_attention


def flash(q, k, v, left=99):
    seen = torch.ones(q.shape[-3], k.shape[-3], dtype=torch.bool)
    diagonal = k.shape[-3] - q.shape[-3]
    heads_first = (x.transpose(-3, -2) for x in (q, k, v))
    mask = seen.tril(diagonal).triu(diagonal - left)
    return sdpa(*heads_first, mask, enable_gqa=True).transpose(-3, -2)


def ints(like, *values):
    return torch.tensor(values, dtype=torch.int32, device=like.device)


def capped(q, k, v, sinks):
    scores = 2 * torch.tanh(q @ k.mT / 16)
    return torch.cat([scores, sinks[:, None, None].expand(1, 2, 5, 1)], -1).softmax(-1)[..., :5] @ v


def rotate(x):
    angles = torch.arange(5)[:, None, None] * 10000.0 ** (-torch.arange(32) / 32)
    return x * angles.cos().repeat(1, 1, 2) + torch.cat([-x[..., 32:], x[..., :32]], -1) * (
        angles.sin().repeat(1, 1, 2)
    )


def same(name, shapes, *args, **options):
    theirs = getattr(F, name, None) or getattr(torch, name)
    calls = (lambda *x, f=f: f(*x, *args, **options) for f in (getattr(ck, name), theirs))
    return pytest.param(*calls, shapes, id=name)


def case(name, ours, theirs, *shapes):
    return pytest.param(ours, theirs, shapes, id=name)


def both(name, function, *shapes):
    """`function` takes the module."""
    theirs = F if hasattr(F, name) else torch
    return case(name, lambda *x: function(ck, *x), lambda *x: function(theirs, *x), *shapes)


QKV = [(2, 4, 5, 64), (2, 2, 9, 64), (2, 2, 9, 64)]
ANY_FLOAT = [
    same("matmul", [(2, 1, 5, 16), (3, 16, 8)]),
    same("matmul", [(16,), (2, 16, 8)]),
    same("matmul", [(2, 5, 16), (16,)]),
    same("linear", [(2, 5, 16), (24, 16), (24,)]),
    same("linear", [(1, 64), (128, 64)]),
    same("addmm", [(8,), (5, 16), (16, 8)], beta=0.5, alpha=2.0),
    both("einsum", lambda m, a, b: m.einsum("bqd,bkd->bqk", a, b), (2, 3, 8), (2, 5, 8)),
    both("einsum", lambda m, a, b: m.einsum("iij,jk->k", a, b), (3, 3, 8), (8, 5)),
    same("softmax", [(3, 5, 7)], 1),
    both("layer_norm", lambda m, x, w, b: m.layer_norm(x, (24,), w, b), (2, 3, 24), (24,), (24,)),
    both("rms_norm", lambda m, x, w: m.rms_norm(x, (24,), w), (2, 3, 24), (24,)),
    same("sum", [(3, 5, 7)], (0, 2)),
    same("amax", [(3, 5)], 1, True),
    same("add", [(3, 1, 7), (5, 1)], alpha=2),
    same("mul", [(3, 7), (7,)]),
    both("embedding", lambda m, w: m.embedding(ints(w, 2, 0, 2, 1).long(), w, 1), (4, 8)),
    same("scaled_dot_product_attention", QKV, is_causal=True, enable_gqa=True),
    same("scaled_dot_product_attention", [*QKV, (1, 5, 9)], scale=0.2, enable_gqa=True),
    same("scaled_dot_product_attention", [(2, 2, 3, 5, 20), (1, 9, 20), (3, 9, 12)]),
    same("conv1d", [(2, 4, 9), (6, 2, 4), (6,)], padding="same", groups=2),
    same("conv2d", [(2, 8, 7, 6), (16, 8, 3, 3), (16,)], 2, 1),
    same("conv3d", [(2, 4, 5, 4), (3, 2, 2, 2, 2)], dilation=(2, 1, 1)),
    same("conv_transpose2d", [(2, 4, 3, 4), (4, 3, 3, 3), (6,)], 2, 1, 1, 2),
    same("max_pool2d", [(2, 3, 7, 6)], 3, 2, 1, ceil_mode=True),
    same("avg_pool3d", [(1, 2, 4, 5, 4)], 2, None, 1, count_include_pad=False),
    same("unfold", [(2, 3, 5, 6)], (2, 3), padding=1),
    case(
        "flash_attn_func",
        lambda *x: ck.flash_attn_func(*x, causal=True, window_size=(3, 0)),
        lambda *x: flash(*x, 3),
        *[(2, 5, 4, 64), (2, 9, 2, 64), (2, 9, 2, 64)],
    ),
]
HALVES_ONLY = [
    same("gelu", [(3, 7)]),
    case("silu_and_mul", ck.silu_and_mul, lambda x: F.silu(x[:, :4]) * x[:, 4:], (3, 8)),
    case("copy", lambda x: ck.copy(x.T), lambda x: x.T, (3, 8)),
    case(
        "linear_gelu",
        lambda *x: ck.linear(*x, activation="gelu"),
        lambda *x: F.gelu(F.linear(*x)),
        *[(5, 16), (8, 16), (8,)],
    ),
    case(
        "add_rms_norm",
        lambda *x: torch.cat(ck.add_rms_norm(*x)),
        lambda x, r, w: torch.cat([F.rms_norm(x + r, (24,), w), x + r]),
        *[(3, 24), (3, 24), (24,)],
    ),
    case(
        "add_layer_norm",
        lambda *x: torch.cat(ck.add_layer_norm(*x)),
        lambda x, r, w, b: torch.cat([F.layer_norm(x + r, (24,), w, b), x + r]),
        *[(3, 24), (3, 24), (24,), (24,)],
    ),
    case(
        "softcap_and_sinks",
        lambda q, k, v, s: ck.scaled_dot_product_attention(q, k, v, softcap=2.0, sinks=s),
        capped,
        *[(1, 2, 5, 64)] * 3,
        (2,),
    ),
    case(
        "flash_attn_varlen_func",
        lambda q, k, v: ck.flash_attn_varlen_func(
            q, k, v, ints(q, 0, 3, 7), ints(q, 0, 8, 12), 4, 8, causal=True
        ),
        lambda q, k, v: torch.cat([flash(q[:3], k[:8], v[:8]), flash(q[3:], k[8:], v[8:])]),
        *[(7, 2, 64), (12, 2, 64), (12, 2, 64)],
    ),
    case("rotary", lambda x: ck.rotary_embedding(x, ints(x, *range(5))), rotate, (2, 5, 3, 64)),
]


def compare(random, close, ours, theirs, shapes, dtype):
    inputs = [random(*shape, dtype=dtype, grad=True) for shape in shapes]
    wide = [each.detach().cpu().double().requires_grad_() for each in inputs]
    got, wanted = ours(*inputs), theirs(*wide)
    assert got.dtype == dtype
    close(got, wanted)
    with torch.no_grad():
        close(ours(*inputs), wanted)
    grad = random(*got.shape, dtype=dtype)
    got.backward(grad)
    wanted.backward(grad.cpu().double())
    for own, right in zip(inputs, wide, strict=True):
        close(own.grad, right.grad)


@pytest.mark.parametrize(("ours", "theirs", "shapes"), ANY_FLOAT + HALVES_ONLY)
def test_bfloat16(random, close, ours, theirs, shapes):
    compare(random, close, ours, theirs, shapes, torch.bfloat16)


@pytest.mark.parametrize(("ours", "theirs", "shapes"), ANY_FLOAT)
def test_float32(random, close, ours, theirs, shapes):
    compare(random, close, ours, theirs, shapes, torch.float32)


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "rocm_ck":
            self.calls.append((op, args))
        return op(*args, **(kwargs or {}))


def opcheck(function, *inputs):
    """Of each custom op that the function calls."""
    with Recorder() as recorder:
        function(*inputs)
    assert recorder.calls
    for op, args in recorder.calls:
        torch.library.opcheck(op, args)


@pytest.mark.parametrize(("ours", "theirs", "shapes"), ANY_FLOAT + HALVES_ONLY)
def test_opcheck(random, ours, theirs, shapes):
    opcheck(ours, *(random(*shape, grad=True) for shape in shapes))


def test_opcheck_of_those_without_gradients(random):
    def serve(x, w, logits, gate_up, down, q, cache):
        (a, scale_a), (b, scale_b) = ck.quantize(x), ck.quantize(w)
        ck.scaled_mm(a, b.T, scale_a, scale_b.T)
        ck.linear_int4(x, b[:, :64], w[:, :1])
        ck.add_rms_norm_quantize(x, x)
        ck.grouped_mm(x, gate_up.mT, offs=ints(x, 1, 2, 2, 4))
        ck.argmax(x, 1)
        ck.topk_sigmoid(logits, 2)
        weights, ids = ck.topk_softmax(logits, 2)
        ck.moe_sort(ids, 4)
        ck.moe_smoothquant(x, ids, x.float())
        ck.fused_moe(x, gate_up, down, weights, ids)
        ck.flash_attn_with_kvcache(q, cache, cache.clone(), q, q, cache_seqlens=ints(x, 2))

    shapes = [(4, 128), (8, 128), (4, 4), (4, 32, 128), (4, 128, 16), (1, 1, 2, 64), (1, 5, 2, 64)]
    opcheck(serve, *(random(*shape) for shape in shapes))


def test_narrow_floats(random, close):
    x, w = random(5, 256), random(128, 256)
    (a, scale_a), (b, scale_b) = (ck.quantize(each, torch.float8_e4m3fn) for each in (x, w))
    wanted = (a.double() * scale_a) @ (b.double() * scale_b).T
    close(ck.scaled_mm(a, b.T, scale_a, scale_b.T), wanted)
    one = scale_a[0, 0]
    close(ck.scaled_mm(a, b.T, one, one), a.double() @ b.double().T * one * one)
    a, scale_a = ck.quantize(x, torch.float8_e4m3fn, block_size=128)
    scale_b = random(2, 1, dtype=torch.float32)
    left, right = a.double() * scale_a.repeat_interleave(128, 1), b.double().T
    close(
        ck.scaled_mm(a, b.T, scale_a, scale_b), left @ (right * scale_b.repeat_interleave(128, 0))
    )


def test_mx_formats(close):
    codes, powers = torch.randint(0, 16, (2, 16, 64)), torch.randint(125, 130, (2, 16, 2))
    values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes % 8] * (1 - codes // 8 * 2)
    left, right = values * 2.0 ** (powers - 127).repeat_interleave(32, 2)
    a, b = (codes[..., ::2] | codes[..., 1::2] << 4).byte().view(torch.float4_e2m1fn_x2)
    scale_a, scale_b = powers.byte().view(torch.float8_e8m0fnu)
    if ck.query(ck.scaled_mm, a, b.T, scale_a, scale_b.T, on="cpu").reason == "no_pack":
        pytest.skip("the pack for cpu is not installed")
    close(ck.scaled_mm(a, b.T, scale_a, scale_b.T), left @ right.T)
