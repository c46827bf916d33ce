"""CuPy and JAX, where they are installed beside PyTorch."""

import numpy as np
import pytest

import rocm_ck as ck

X = np.arange(64, dtype=np.float16).reshape(8, 8) % 5


def test_cupy():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.asarray(X)
        y = ck.add(ck.matmul(x, x).T, x)
        assert type(y) is cupy.ndarray
        np.testing.assert_array_equal(y.get(), (X @ X).T + X)


def test_jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x = jax.numpy.asarray(X)
    y = ck.add(ck.matmul(x, x).T, x)
    assert isinstance(y, jax.Array) and y.device == x.device
    np.testing.assert_array_equal(y, (X @ X).T + X)
