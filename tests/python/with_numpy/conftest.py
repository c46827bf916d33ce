import numpy as np
import pytest


@pytest.fixture
def random():
    generator = np.random.default_rng(1)
    return lambda *shape, dtype=np.float16: np.asarray(generator.standard_normal(shape), dtype)


@pytest.fixture
def close():
    """Against a float64 result: a few roundings of the dtype, at the size of the largest."""

    def check(got, wanted):
        assert type(got) is np.ndarray and got.shape == wanted.shape
        error = (2e-3 if got.dtype == np.float16 else 1e-5) * np.abs(wanted).max(initial=0)
        np.testing.assert_allclose(got.astype(float), wanted, rtol=0, atol=error)

    return check
