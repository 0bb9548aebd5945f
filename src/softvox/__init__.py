"""Brain MRI analysis on fuzzy clustering. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from softvox.errors import InputError

if TYPE_CHECKING:
    from softvox.api.tissue import TissueResult, segment_tissue
    from softvox.api.tumor import TumorResult, segment_tumor

__version__ = "0.1.0"
__all__ = ["InputError", "TissueResult", "TumorResult", "segment_tissue", "segment_tumor"]

_HOMES = {
    "TissueResult": "tissue",
    "segment_tissue": "tissue",
    "TumorResult": "tumor",
    "segment_tumor": "tumor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'softvox' has no attribute {name!r}")
    return getattr(import_module(f"softvox.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
