"""Fuzzy and hard clustering: arrays in, centers and memberships out.

Names load on first use. The array functions need only NumPy and Numba; the estimators bring in scikit-learn.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "DMGAFuzzyCMeans": "dmga",
    "FBACN": "fbacn",
    "Fit": "fitting",
    "FuzzyCMeans": "fcm",
    "KMeans": "kmeans",
    "fit_fbacn": "network",
    "fit_fcm": "fitting",
    "fit_kmeans": "fitting",
    "memberships": "fitting",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
