"""Moves a model's linear layers and norms to rocm_ck."""

from __future__ import annotations

from typing import Any, TypeVar

import torch

from .._products import linear
from .._rows import layer_norm, rms_norm

Model = TypeVar("Model")


class Linear(torch.nn.Linear):
    def forward(self, input: Any) -> Any:
        return linear(input, self.weight, self.bias)


class LayerNorm(torch.nn.LayerNorm):
    def forward(self, input: Any) -> Any:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(torch.nn.RMSNorm):
    def forward(self, input: Any) -> Any:
        return rms_norm(input, self.normalized_shape, self.weight, self.eps)


_REPLACEMENTS = {torch.nn.Linear: Linear, torch.nn.LayerNorm: LayerNorm, torch.nn.RMSNorm: RMSNorm}


def _is_plain_rms_norm(module: Any) -> bool:
    """Each of Transformers' models has a class of its own, and some differ. So this tries it."""
    names = [name for name, _ in module.named_parameters()]
    if names != ["weight"] or module.weight.dim() != 1 or not hasattr(module, "variance_epsilon"):
        return False
    size = module.weight.shape[0]
    x = torch.linspace(-1, 3, 2 * size, dtype=torch.float32, device="cpu").view(1, 2, size)
    weight = x[0, 0] + 2
    try:
        got = torch.func.functional_call(module, {"weight": weight}, (x,))
    except (TypeError, RuntimeError):
        return False
    wanted = torch.nn.functional.rms_norm(x, (size,), weight, module.variance_epsilon)
    return (
        isinstance(got, torch.Tensor) and got.shape == x.shape and got.allclose(wanted, atol=1e-6)
    )


def replace_layers(model: Model) -> Model:
    """Has a model's linear layers, layer norms and RMS norms call rocm_ck, and returns it.

    The modules are changed in place, so parameters, hooks and `state_dict()` stay as they were.
    Subclasses are left alone, as are norms that compute anything else, such as Gemma's.
    """
    root: Any = model
    for module in root.modules():
        if type(module) in _REPLACEMENTS:
            module.__class__ = _REPLACEMENTS[type(module)]
        elif type(module).__name__.endswith("RMSNorm") and _is_plain_rms_norm(module):
            module.normalized_shape = tuple(module.weight.shape)
            module.eps, module.elementwise_affine = module.variance_epsilon, True
            module.__class__ = RMSNorm
    return model
