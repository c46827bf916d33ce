import pytest
import torch


@pytest.fixture
def device():
    return "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture
def random(device):
    torch.manual_seed(1)

    def make(*shape, dtype=torch.bfloat16, grad=False):
        return torch.randn(shape, device=device, dtype=dtype).requires_grad_(grad)

    return make


@pytest.fixture
def close():
    """Against a float64 result: a few roundings of the dtype, at the size of the largest."""

    def check(got, wanted):
        share = {torch.bfloat16: 2e-2, torch.float16: 2.5e-3}.get(got.dtype, 2e-5)
        error = share * wanted.abs().max().item()
        torch.testing.assert_close(got.double().cpu(), wanted.double().cpu(), rtol=0, atol=error)

    return check
