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


def rotate(case: dict[str, Any]) -> torch.Tensor:
    """As a product of complex numbers."""
    head, dim = tensor(case, "head").flatten(), case["dim"]
    pairs = head[:dim].view(-1, 2) if case["interleaved"] else head[:dim].view(2, -1).T
    angles = case["position"] / case["theta"] ** (torch.arange(0, dim, 2).double() / dim)
    turned = torch.view_as_real(torch.view_as_complex(pairs.contiguous()) * (1j * angles).exp())
    return torch.cat([(turned if case["interleaved"] else turned.T).flatten(), head[dim:]])


def recompute_by_steps(case: dict[str, Any]) -> dict[str, torch.Tensor]:
    """PyTorch's attention has neither a cap nor sinks. A sink is a key whose value is zero."""
    q, k, v, bias, sinks = (tensor(case, name) for name in ("q", "k", "v", "bias", "sinks"))
    kept = tensor(case, "kept")
    bias = bias if len(bias) else torch.zeros_like(kept)
    sinks = sinks if len(sinks) else torch.full((len(q), 1, 1), -math.inf, dtype=torch.float64)
    leaves = [leaf.requires_grad_() for leaf in (q, k, v, bias, sinks)]
    sharing, cap = len(q) // len(k), case["softcap"]
    scores = case["scale"] * q @ k.repeat_interleave(sharing, 0).mT
    scores = (cap * (scores / cap).tanh() if cap else scores) + bias
    scores = scores + additive_mask(case, q.shape[1], k.shape[1])
    scores = torch.cat([scores, sinks.expand(-1, q.shape[1], 1)], -1)
    blind = scores.isneginf().all(-1, keepdim=True)
    probabilities = scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)[..., :-1]
    out = probabilities * kept / case["keep"] @ v.repeat_interleave(sharing, 0)
    gradients = torch.autograd.grad(out, leaves, tensor(case, "d_out"))
    results = {"out": out, "lse": scores.logsumexp(-1, keepdim=True)}
    results |= dict(zip(("d_q", "d_k", "d_v", "d_bias", "d_sinks"), gradients, strict=True))
    if cap:
        del results["d_bias"]  # no kernel computes it
    return results


def recompute(case: dict[str, Any]) -> dict[str, torch.Tensor]:
    if "rotated" in case:
        return {"rotated": rotate(case)[None, None]}
    if case["softcap"] or len(tensor(case, "sinks")):
        return recompute_by_steps(case)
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
        masked_rows += int(tensor(case, "lse").isinf().sum()) if "lse" in case else 0
    if masked_rows == 0:
        raise SystemExit("no case has a fully masked row")
    print(
        f"{len(cases)} cases with {masked_rows} fully masked rows agree with PyTorch"
        f" {torch.__version__}; the largest difference is {worst:.1e}"
    )


if __name__ == "__main__":
    main()
