"""Compares what print_references.cpp prints, from standard input, with PyTorch in float64."""

import json
import sys
from collections import Counter
from typing import Any

import torch
import torch.nn.functional as F

Case = dict[str, Any]
ACTIVATIONS = {
    "None": torch.clone,
    "Relu": F.relu,
    "Silu": F.silu,
    "Gelu": F.gelu,
    "Sigmoid": torch.sigmoid,
    "HardSwish": F.hardswish,
}


def tensor(case: Case, key: str, *shape: int) -> torch.Tensor:
    return torch.tensor(case[key], dtype=torch.float64).reshape(shape)


def agree(case: Case, key: str, theirs: torch.Tensor) -> None:
    settings = {name: value for name, value in case.items() if len(str(value)) < 40}
    torch.testing.assert_close(
        tensor(case, key, *theirs.shape),
        theirs.double(),
        rtol=1e-10,
        atol=1e-11,
        equal_nan=True,
        msg=f"{key} of {settings} differs: ".__add__,
    )


def convolution(case: Case) -> None:
    n, groups, c, k = (case[key] for key in ("n", "groups", "c", "k"))
    x = tensor(case, "x", n, groups * c, *case["image"]).requires_grad_()
    w = tensor(case, "w", groups * k, c, *case["window"]).requires_grad_()
    padded = F.pad(x, [case[side][axis] for axis in (2, 1, 0) for side in ("pad", "pad_end")])
    y = F.conv3d(padded, w, None, case["stride"], 0, case["dilation"], groups)
    assert list(y.shape[2:]) == case["output"]
    dy = tensor(case, "dy", *y.shape)
    dx, dw = torch.autograd.grad(y, (x, w), dy)
    finished = ACTIVATIONS[case["activation"]](y + tensor(case, "bias", -1, 1, 1, 1) + dy)
    for key, theirs in {"y": y, "dx": dx, "dw": dw, "finished": finished.clamp(-0.25, 2)}.items():
        agree(case, key, theirs)
    if padded.shape[2] == 1:
        window, dilation, stride = (case[key][1:] for key in ("window", "dilation", "stride"))
        agree(case, "columns", F.unfold(padded[:, :, 0], window, dilation, 0, stride))


def pooling(case: Case) -> None:
    x = tensor(case, "x", case["n"], case["c"], *case["image"])
    sliding, ceil_mode = (case["window"], case["stride"], case["pad"]), bool(case["ceil_mode"])
    if case["kind"] == "Average":
        y = F.avg_pool3d(x, *sliding, ceil_mode, bool(case["count_include_pad"]))
    else:
        y, indices = F.max_pool3d(x, *sliding, case["dilation"], ceil_mode, return_indices=True)
        # For a window of padding alone, PyTorch names a pixel that is not in it.
        has_pixels = F.max_pool3d(torch.ones_like(x), *sliding, case["dilation"], ceil_mode) == 1
        agree(case, "indices", indices.where(has_pixels, -1))
    assert list(y.shape[2:]) == case["output"]
    agree(case, "y", y)


def einsum(case: Case) -> None:
    a, b = (tensor(case, key, *case[f"{key}_shape"]) for key in "ab")
    agree(case, "c", torch.einsum(case["equation"], a, b))


def main() -> None:
    compare = {"conv": convolution, "Max": pooling, "Average": pooling, "einsum": einsum}
    counts: Counter[str] = Counter()
    for case in map(json.loads, sys.stdin):
        compare[case["kind"]](case)
        counts[case["kind"]] += 1
    assert counts.keys() == compare.keys()
    print(f"{dict(counts)} agree with PyTorch {torch.__version__}")


main()
