"""Compares the references of the row-wise and elementwise operators with PyTorch, in float64.

usage: operator_references.py LIBRARY, which is built from operator_references.cpp
"""

import ctypes as c
import sys

try:
    import torch
    import torch.nn.functional as F
except ImportError:
    print("skipped: PyTorch is not installed")
    sys.exit(77)

EPSILON = 1e-5
K = 5
library = c.CDLL(sys.argv[1])


def ours(op: str, x: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    out = torch.empty(2 * len(x), dtype=torch.float64)
    inputs = (c.c_void_p(tensor.data_ptr()) for tensor in (x, a, b))
    scalar = c.c_double(K if op.startswith("Topk") else EPSILON)
    return out[
        : library.reference(op.encode(), len(x), *inputs, scalar, c.c_void_p(out.data_ptr()))
    ]


def theirs(x: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> dict[str, torch.Tensor]:
    results = {
        "Copy": x,
        "Scale": x * a,
        "Relu": x.relu(),
        "Add": x + a,
        "Mul": x * a,
        "Sigmoid": x.sigmoid(),
        "Sum": x.sum(),
        "Mean": x.mean(),
        "SumOfSquares": x.square().sum(),
        "Max": x.max(),
        "Min": x.min(),
        "AbsMax": x.abs().max(),
        "ArgMax": x.argmax().double(),
    }
    # Where softmax gives NaN for a row of -inf, attention's own version gives zeros, as ours does.
    results["Softmax"] = softmax = torch.ops.aten._safe_softmax(x, 0)
    if not x.isnan().any():
        chosen = x.sort(descending=True, stable=True).indices[:K]
        assert torch.equal(x[chosen], x.topk(K).values)
        weights = softmax[chosen]
        results["Topk"] = torch.cat([weights, chosen])
        results["TopkRenormalized"] = torch.cat([F.normalize(weights, p=1, dim=0), chosen])
    if x.isfinite().all():
        scale = (x * a).abs().max() / 127
        results |= {
            "Gelu": F.gelu(x),
            "FastGelu": x * (1.702 * x).sigmoid(),
            "Silu": F.silu(x),
            "SiluMul": F.silu(x) * a,
            "LayerNorm": F.layer_norm(x, x.shape, a, b, EPSILON),
            "RmsNorm": F.rms_norm(x, x.shape, a, EPSILON) + b,
            "SmoothQuant": torch.cat([x * a / scale, scale[None]]),
        }
    return results


def main() -> None:
    torch.manual_seed(1)
    compared = 0
    for length in (K, 37, 1000):
        x, a, b = (torch.randn(length, dtype=torch.float64) for _ in range(3))
        masked, with_nan = x.where(x > 0, -torch.inf), x.index_fill(0, torch.tensor(2), torch.nan)
        for row in (x, 40 * x, x / 1024, x + 200, (2 * x).round(), masked, x - torch.inf, with_nan):
            for op, expected in theirs(row, a, b).items():
                torch.testing.assert_close(
                    ours(op, row, a, b),
                    expected.reshape(-1),
                    rtol=1e-9,
                    atol=1e-11,
                    equal_nan=True,
                    msg=f"{op} of {length} numbers differs".__add__,
                )
                compared += 1
    print(f"{compared} results agree with PyTorch {torch.__version__}")


main()
