"""torch.compile, autocast, streams, graphs and autograd's own rules."""

import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch._subclasses import FakeTensorMode

import rocm_ck as ck

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="streams need a GPU")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def block(x, w, gain):
    q = ck.linear(ck.rms_norm(x, 128, gain), w).unflatten(-1, (2, 64)).transpose(1, 2)
    y = ck.scaled_dot_product_attention(q, q, q, is_causal=True)
    return ck.einsum("bhqd,d->bqh", y, gain[:64])


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compile_with_symbolic_lengths(random, close, backend):
    compiled = torch.compile(block, fullgraph=True, dynamic=True, backend=backend)
    for turn, length in enumerate((5, 16, 11)):
        inputs = [random(*shape, grad=True) for shape in ((3, length, 128), (128, 128), (128,))]
        wanted = block(*inputs)
        with torch.compiler.set_stance("fail_on_recompile" if turn else "default"):
            got = compiled(*inputs)
        assert torch.equal(got, wanted)
        gradients = (torch.autograd.grad(y.sum(), inputs) for y in (got, wanted))
        for own, right in zip(*gradients, strict=True):
            close(own, right)


def test_the_first_call_may_be_a_compiled_one():
    script = """if True:
        import torch, rocm_ck
        x = torch.ones(4, 8, device="cuda" if torch.cuda.is_available() else "cpu")
        f = torch.compile(lambda x: rocm_ck.linear(x, x), fullgraph=True, backend="eager")
        assert f(x)[0, 0] == 8
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_compile_follows_every_kind_of_argument(random):
    def many(x, w, out):
        y = ck.max_pool2d(ck.conv2d(x, w, padding="same"), 2)
        y = ck.conv_transpose2d(ck.mul(y, 0.5), w, stride=2)
        y = ck.softmax(ck.add(y, y), 1, torch.float32)
        ck.mm(w[..., 0, 0], w[..., 1, 1], out=out)
        q = ck.copy(y, x.dtype)
        return ck.scaled_dot_product_attention(q, q, q, q[0, 0] > 0.25), ck.sum(y, (2, 3))

    x, w, outs = random(2, 4, 6, 6), random(4, 4, 3, 3), random(2, 4, 4)
    got = torch.compile(many, fullgraph=True, backend="aot_eager")(x, w, outs[0])
    torch.testing.assert_close((got, outs[0]), (many(x, w, outs[1]), outs[1]), rtol=0, atol=0)


def test_fake_strides_are_the_real_ones(random):
    def strides(q, k):
        y = ck.scaled_dot_product_attention(q, k, k.detach())
        return [each.stride() for each in (y, *torch.autograd.grad(y, (q, k), torch.ones_like(y)))]

    q, k = random(2, 5, 3, 64).transpose(1, 2).requires_grad_(), random(2, 3, 7, 64, grad=True)
    real = strides(q, k)
    with FakeTensorMode() as mode:
        assert strides(mode.from_tensor(q), mode.from_tensor(k)) == real
    assert real == [q.stride(), q.stride(), k.stride()]


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_compiled_append_through_a_view_shows_in_the_base(random, close, backend):
    def step(q, k, cache):
        keys, values = cache[0].transpose(1, 2), cache[1].transpose(1, 2)
        y = ck.flash_attn_with_kvcache(q, keys, values, k, -k, cache_seqlens=3)
        return y, cache[:, :, :, 3].clone()

    q, k, cache = random(2, 1, 2, 64), random(2, 1, 2, 64), random(2, 2, 2, 6, 64)
    y, seen = torch.compile(step, fullgraph=True, backend=backend)(q, k, cache)
    assert torch.equal(seen, torch.stack([k, -k])[:, :, 0]) and torch.equal(cache[..., 3, :], seen)
    wide = (each.double() for each in (q.transpose(1, 2), *cache[..., :4, :]))
    close(y, F.scaled_dot_product_attention(*wide).transpose(1, 2))


@pytest.mark.parametrize("compiled", [False, True])
def test_autocast(random, close, device, compiled):
    def layer(module, x, w):
        with torch.autocast(device, torch.bfloat16):
            y = module.linear(x, w)
            return y, module.layer_norm(y, (8,), w[:, 0]), module.softmax(y, -1)

    x, w = (random(*shape, dtype=torch.float32, grad=True) for shape in ((5, 16), (8, 16)))
    ours = torch.compile(layer, fullgraph=True, backend="aot_eager") if compiled else layer
    got, wanted = ours(ck, x, w), layer(F, x, w)
    assert [each.dtype for each in got] == [each.dtype for each in wanted]
    close(got[0], wanted[0])
    (gradient,) = torch.autograd.grad(got[0].sum(), w)
    assert gradient.dtype == torch.float32
    close(gradient.bfloat16(), x.sum(0).expand(8, 16))


def test_dropout_follows_the_seed_and_its_gradient_follows_it(random, close):
    q, v = random(1, 1, 64, 64), torch.eye(64).to(random(1)).requires_grad_()
    results = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        results.append(ck.scaled_dot_product_attention(q, q.flip(3), v, dropout_p=0.5))
    assert torch.equal(results[0], results[1]) and not torch.equal(results[0], results[2])
    results[0].sum().backward()
    close(v.grad[:, 0], results[0][0, 0].double().sum(0))


def test_writes_are_seen_by_autograd(random):
    x, w = random(4, 8), random(4, 8, grad=True)
    y = x * w
    ck.add(x, x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
    with pytest.raises(RuntimeError, match="out= has no gradient"):
        ck.add(w, w, out=x)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        ck.topk_softmax(w, 2)[0].sum().backward()
    with pytest.raises(RuntimeError, match="has no gradient"):
        ck.Operation("elementwise", dtype=w.dtype)(x=w)


def test_a_lazily_negated_view(random):
    x = random(3, dtype=torch.complex64).conj().imag
    assert torch.equal(ck.add(x, x), x + x)


def test_without_dlpacks_exchange_table():
    """As before PyTorch 2.10."""
    script = """if True:
        import torch, rocm_ck
        torch.Tensor.__dlpack_c_exchange_api__ = None
        x = torch.ones(4, 8, device="cuda" if torch.cuda.is_available() else "cpu")
        rocm_ck.linear(x, x.requires_grad_()).sum().backward()
        assert (x.grad == 8).all()
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_meta_tensors():
    x = torch.empty(4, 8, device="meta", dtype=torch.float16)
    assert ck.linear(x, x).shape == (4, 4)
    assert ck.query(ck.linear, x, x)


@needs_gpu
def test_devices_must_agree(random):
    with pytest.raises(ValueError, match="input is on (cuda|hip):0, but weight is on cpu"):
        ck.linear(random(4, 8), random(4, 8).cpu())


@needs_gpu
def test_a_graph_on_another_stream_follows_its_input(random, close):
    def step(x, w, gain):
        return block(x, w, gain), ck.sum(x.flatten()), ck.mul(x, 3.0)

    inputs = [random(*shape) for shape in ((3, 300, 128), (128, 128), (128,))]
    step(*inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = step(*inputs)
    for _ in range(2):
        inputs[0].normal_()
        graph.replay()
        torch.testing.assert_close(results, step(*inputs), rtol=0, atol=0)


@needs_gpu
def test_a_call_waits_for_its_own_stream(random):
    x = random(64, 64)
    ck.add(x, x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        assert (ck.add(x.fill_(1), x) == 2).all()
