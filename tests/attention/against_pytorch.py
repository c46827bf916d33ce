"""Recomputes what print_reference.cpp prints, with PyTorch's attention and autograd in float64."""

import json
import math
import sys
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

TOLERANCE = 1e-12


def tensor(case: dict[str, Any], name: str) -> torch.Tensor:
    shape, *values = case[name]
    return torch.tensor(values, dtype=torch.float64).reshape(shape)


def additive_mask(case: dict[str, Any], queries: int, keys: int) -> torch.Tensor:
    """Zero or ALiBi where a key is seen, and minus infinity elsewhere."""
    diagonal = 0 if case["mask"] == "TOP_LEFT_CAUSAL" else keys - queries
    right = 0 if case["mask"].endswith("CAUSAL") else case["right"]
    seen = torch.ones(queries, keys, dtype=torch.bool)
    if right >= 0:
        seen = seen.tril(diagonal + right)
    if case["left"] >= 0:
        seen = seen.triu(diagonal - case["left"])
    mask = torch.zeros(queries, keys, dtype=torch.float64).masked_fill(~seen, -math.inf)
    slopes = tensor(case, "slopes")
    distance = (torch.arange(queries)[:, None] + diagonal - torch.arange(keys)).abs()
    return mask - slopes * distance if len(slopes) else mask


def recompute(case: dict[str, Any]) -> dict[str, torch.Tensor]:
    q, k, v, bias, kept = (tensor(case, name) for name in ("q", "k", "v", "bias", "kept"))
    if not len(bias):
        bias = torch.zeros_like(kept)
    leaves = [leaf.requires_grad_() for leaf in (q, k, v, bias)]
    mask = bias + additive_mask(case, q.shape[1], k.shape[1])

    def attend(values: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(SDPBackend.MATH):
            return torch.nn.functional.scaled_dot_product_attention(
                q[None], k[None], values[None], mask[None], scale=case["scale"], enable_gqa=True
            )[0]

    sharing = len(q) // len(k)
    if case["keep"] == 1:
        out = attend(v)
    else:
        # PyTorch would draw its own numbers. Attending to the identity yields its probabilities.
        probabilities = attend(torch.eye(k.shape[1], dtype=torch.float64).repeat(len(k), 1, 1))
        out = probabilities * kept / case["keep"] @ v.repeat_interleave(sharing, 0)
    gradients = torch.autograd.grad(out, leaves, tensor(case, "d_out"))
    scores = case["scale"] * q @ k.repeat_interleave(sharing, 0).mT + mask
    results = {"out": out, "lse": scores.logsumexp(-1, keepdim=True)}
    return results | dict(zip(("d_q", "d_k", "d_v", "d_bias"), gradients, strict=True))


def main() -> None:
    cases = [json.loads(line) for line in sys.stdin]
    worst, masked_rows = 0.0, 0
    for number, case in enumerate(cases):
        for name, theirs in recompute(case).items():
            ours = tensor(case, name)
            torch.testing.assert_close(
                ours, theirs, rtol=0, atol=TOLERANCE, msg=f"{name} differs in case {number}"
            )
            worst = max(worst, float((ours - theirs.detach()).nan_to_num().abs().max()))
        masked_rows += int(tensor(case, "lse").isinf().sum())
    if masked_rows == 0:
        raise SystemExit("no case has a fully masked row")
    print(
        f"{len(cases)} cases with {masked_rows} fully masked rows agree with PyTorch"
        f" {torch.__version__}; the largest difference is {worst:.1e}"
    )


if __name__ == "__main__":
    main()
