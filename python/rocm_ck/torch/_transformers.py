"""Attention for Hugging Face Transformers."""

from __future__ import annotations

from typing import Any

import torch

from .._attention import additive, scaled_dot_product_attention


def _attend(
    module: Any,
    query: Any,
    key: Any,
    value: Any,
    attention_mask: Any,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    s_aux: Any = None,
    position_bias: Any = None,
    **ignored: Any,
) -> tuple[Any, None]:
    # The mask is left out only where a causal one from the top left, or none, is right.
    if is_causal is None:
        is_causal = getattr(module, "is_causal", True)
    is_causal = bool(is_causal and attention_mask is None and query.shape[2] > 1)
    mask = None if attention_mask is None else additive(attention_mask[..., : key.shape[2]], query)
    if position_bias is not None:
        mask = position_bias if mask is None else position_bias + mask
    options = (mask, dropout, is_causal, scaling, True)
    y = scaled_dot_product_attention(
        query, key, value, *options, softcap=softcap or 0.0, sinks=s_aux
    )
    return y.transpose(1, 2).contiguous(), None


def _make_mask(*args: Any, **kwargs: Any) -> Any:
    """As PyTorch's attention gets it, but additive, so that no layer has to convert it."""
    from transformers.masking_utils import sdpa_mask

    mask, dtype = sdpa_mask(*args, **kwargs), kwargs.get("dtype")
    if mask is None or dtype is None:
        return mask
    return torch.full_like(mask, -torch.inf, dtype=dtype).masked_fill_(mask, 0)


def register_transformers(name: str = "rocm_ck") -> str:
    """Registers attention with Transformers, and returns the name for `attn_implementation`."""
    from transformers import AttentionInterface, AttentionMaskInterface

    AttentionInterface.register(name, _attend)
    AttentionMaskInterface.register(name, _make_mask)
    return name
