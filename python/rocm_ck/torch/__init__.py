"""rocm_ck in PyTorch's models. The operators themselves need no import of this.

Importing it registers them as `torch.ops.rocm_ck`, as loading an exported program requires.
"""

from . import _ops  # noqa: F401
from ._layers import replace_layers
from ._transformers import register_transformers

__all__ = ["register_transformers", "replace_layers"]
