"""What holds for every call: arrays, `out`, errors, queries, threads and forks."""

import doctest
import inspect
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import rocm_ck as ck


class Foreign:
    """An array that shows nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Standard(Foreign):
    """One that can also allocate."""

    device = "cpu"
    float16, float32, uint8 = np.float16, np.float32, np.uint8

    def __array_namespace__(self):
        return self

    def empty(self, shape, dtype, device):
        return Standard(np.empty(shape, dtype))


def test_any_producer_of_dlpack(random, close):
    x = random(6, 5).T
    wanted = 2 * x.astype(float)
    close(ck.add(Foreign(x), Foreign(x)), wanted)
    own = ck.add(Standard(x), x)
    assert type(own) is Standard
    close(own.array, wanted)


def test_a_plan_serves_other_memory_and_alignments(random, close):
    weight = random(24, 32)
    for skip in (0, 1, 0, 8, 3):
        x = random(skip + 7 * 32)[skip:].reshape(7, 32)
        close(ck.linear(x, weight), x.astype(float) @ weight.T)


@pytest.mark.parametrize("stride", [1, 3, 64, -5, 0])
def test_the_stride_of_a_length_of_one_does_not_count(random, close, stride):
    def odd(array):
        steps = zip(array.shape, array.strides, strict=True)
        return as_strided(array, strides=[2 * stride if n == 1 else s for n, s in steps])

    x, w, q = random(1, 64), random(32, 64), random(1, 1, 9, 64)
    for function, arrays in ((ck.linear, (x, w)), (ck.scaled_dot_product_attention, (q, q, q))):
        changed = [Foreign(odd(each)) for each in arrays]
        assert ck.query(function, *changed).kernels == ck.query(function, *arrays).kernels
        assert len(ck.query(function, *changed).kernels) == 1
        np.testing.assert_array_equal(function(*changed), function(*arrays))


def test_out_at_any_strides(random, close):
    a, b = random(5, 8), random(8, 6)
    for out in (np.empty((5, 6), a.dtype), np.empty((6, 5), a.dtype).T):
        assert ck.matmul(a, b, out=out) is out
        close(out, a.astype(float) @ b)
    whole = np.full((10, 7), 9, a.dtype)
    close(ck.matmul(a, b, out=whole[::-2, 1:]), a.astype(float) @ b)
    assert (whole[::2] == 9).all() and (whole[:, 0] == 9).all()


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_in_place(random, close, dtype):
    a, b, c = (random(8, 8, dtype=dtype) for _ in range(3))
    wanted = c + a.astype(float) @ b.T
    close(ck.linear(a, b, c, out=c), wanted)
    wanted = a[::2].astype(float) + b[::2]
    close(ck.add(a[::2], b[::2], out=a[::2]), wanted)


def test_read_only_arrays(random, close):
    x = np.broadcast_to(random(8), (3, 8))
    close(ck.add(x, x), 2 * x.astype(float))
    with pytest.raises(ValueError, match="out is read-only"):
        ck.add(x, x, out=x)


X = np.ones((4, 8), np.float16)


@pytest.mark.parametrize(
    ("error", "text", "wrong"),
    [
        (ValueError, r"\(4, 8\) and other \(4, 8\).*8 is not 4", lambda: ck.matmul(X, X)),
        (ValueError, r"out has the shape \(4, 8\).*\(4, 4\)", lambda: ck.linear(X, X, out=X)),
        (ValueError, r"bias has the shape \(8,\)", lambda: ck.linear(X, X, X[0])),
        (ValueError, r"input \(4, 8\) and other \(8, 4\)", lambda: ck.add(X, X.T)),
        (ValueError, r"\(4, 8\), which does not end in \(4,\)", lambda: ck.rms_norm(X, 4)),
        (ValueError, "j is both 8 and 4", lambda: ck.einsum("ij,jk", X, X)),
        (ValueError, "needs 3 channels", lambda: ck.conv1d(X, X[:3, :2, None].swapaxes(0, 1))),
        (ValueError, "overlap", lambda: ck.matmul(X[:, :4], X[:, 4:], out=X.reshape(8, 4)[:4])),
        (ValueError, "byte order", lambda: ck.softmax(X.astype(">f2"))),
        (ValueError, "positive", lambda: ck.scaled_dot_product_attention(X, X, X, scale=0)),
        (IndexError, "dimension 2", lambda: ck.softmax(X, 2)),
        (TypeError, "float16, but weight is float32", lambda: ck.linear(X, X.astype("f4"))),
        (TypeError, "out is float32", lambda: ck.add(X, X, out=X.astype("f4"))),
        (TypeError, "a list is neither", lambda: ck.matmul(X, [1.0])),
        (TypeError, "weight must be an array", lambda: ck.linear(X, None)),
        (TypeError, "dim is 0.5", lambda: ck.softmax(X, 0.5)),
        (TypeError, "no dtype complex64", lambda: ck.softmax(X.astype("c8"))),
        (TypeError, "holds no data", lambda: ck.softmax(ck.Placeholder((2,), "float16"))),
        (ck.UnavailableError, "input as float64", lambda: ck.softmax(X.astype(float))),
    ],
)
def test_errors(error, text, wrong):
    with pytest.raises(error, match=text):
        wrong()


def test_queries():
    assert ck.devices()[-1] == ("cpu", "cpu")

    def block(x, weight):
        return ck.softmax(ck.linear(x, weight), dim=-1)

    answer = ck.query(block, X, weight=ck.Placeholder((1 << 20, 8), np.float16), on="cpu")
    assert answer and [name.split("_")[0] for name in answer.kernels] == ["gemm", "rowwise"]
    miss = ck.query(ck.linear, X, X, on="gfx1150")
    assert not miss and "gfx1150" in miss.message
    packs = list(Path(os.environ["BUILD"], "lib/rocm_ck").glob("*.kpack"))
    assert miss.reason == ("other_targets" if len(packs) > 1 else "no_pack")
    with pytest.raises(ValueError, match="8 is not 4"):
        ck.query(ck.matmul, X, X)


def test_a_miss_is_raised_as_it_is_answered():
    scale = ck.Operation("elementwise", op="Sigmoid", dtype="int8")
    x = np.zeros(4, np.int8)
    with pytest.raises(ck.UnavailableError) as raised:
        scale(x=x)
    answer = ck.query(scale, x=x)
    assert raised.value.reason == answer.reason == "no_kernel"
    assert pickle.loads(pickle.dumps(raised.value)).reason == "no_kernel"


def test_operations_follow_their_declarations(random, close):
    assert ck.operations()["gemm"]["b_layout"] == "Col"
    a, b = random(3, 5, 16), random(7, 16).T
    gemm = ck.Operation("gemm", dtype=a.dtype, epilogue="Scale AddScaled")
    d = random(5, 7)
    close(gemm(A=a, B=b, D0=d, alpha=2, beta=-1), 2 * a.astype(float) @ b - d)
    with pytest.raises(TypeError, match=r"no argument E.*A: input FP16\[m, k\]"):
        gemm(A=a, E=b)
    with pytest.raises(ValueError, match="'B'.*16|16.*'B'"):
        gemm(A=a, B=b[:8], D0=d)
    top = ck.Operation("topk_softmax")
    with pytest.raises(TypeError, match="pass an array for it"):
        top(x=d)
    _, indices = top(x=d, weights=np.empty((5, 1), np.float32))
    np.testing.assert_array_equal(indices[:, 0], d.argmax(1))
    np.testing.assert_array_equal(ck.Operation("elementwise")(x=d), d)


@pytest.mark.skipif("BUILD" not in os.environ, reason="CTest says where the example is built")
def test_a_users_family(random, close):
    ck.load_families(Path(os.environ["BUILD"], "examples/gathered-gemm/libgathered_gemm.so"))
    a, b, rows = random(9, 32), random(8, 32), np.array([8, 0, 3], np.int32)
    close(ck.Operation("gathered_gemm")(a=a, rows=rows, b=b), a[rows].astype(float) @ b.T)


def test_threads_share_a_plan(random):
    inputs = [random(4, 16) for _ in range(64)]
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda x: ck.add(x, x), inputs))
    np.testing.assert_array_equal(sums, 2 * np.array(inputs))


def test_old_plans_go_and_nothing_is_kept():
    x = np.ones(2100, np.float32)
    before = sys.getrefcount(x)
    assert all(ck.add(x[:n], x[:n])[-1] == 2 for n in [*range(1, 2100), 1])
    assert sys.getrefcount(x) == before


def test_asking_loads_no_runtime_and_a_fork_works():
    script = """if True:
        import os, sys
        import rocm_ck as ck
        assert not {"numpy", "torch", "ctypes"} & set(sys.modules)
        x = ck.Placeholder((64, 64), "float16")
        for device in ck.devices():
            ck.query(ck.matmul, x, x, on=device.name)
        maps = open("/proc/self/maps").read()
        assert "librocm_ck" in maps and "libamdhip" not in maps and "libcuda" not in maps
        import numpy as np
        x = np.ones((300, 64), np.float16)
        for _ in range(2):
            if os.fork() == 0:
                os._exit(int(ck.linear(x, x)[0, 0] != 64))
            assert os.wait()[1] == 0 and ck.linear(x, x)[0, 0] == 64
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_the_manual_runs_and_names_everything():
    manual = Path(__file__).parents[3] / "docs/python.md"
    failed, attempted = doctest.testfile(str(manual), False, optionflags=doctest.ELLIPSIS)
    assert attempted > 0 and failed == 0
    for name in ck.__all__:
        member = getattr(ck, name)
        if inspect.isfunction(member):
            assert member.__doc__ and name.rstrip("123d") in manual.read_text(), name
