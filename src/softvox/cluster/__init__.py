"""Fuzzy and hard clustering: arrays in, centers and memberships out.

Names load on first use. The array functions need only NumPy and Numba; the estimators bring in scikit-learn.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "CoincidentCentersWarning": "coincidence",
    "DMGAFuzzyCMeans": "dmga",
    "EpsilonInsensitiveCMeans": "epsilon_insensitive",
    "FBACN": "fbacn",
    "Fit": "fitting",
    "FuzzyCMeans": "fcm",
    "KMeans": "kmeans",
    "LpCMeans": "lp",
    "NoiseCMeans": "noise",
    "PossibilisticCMeans": "possibilistic",
    "choose_k": "validity",
    "cmeans": "skfuzzy_api",
    "cmeans_predict": "skfuzzy_api",
    "fit_fbacn": "network",
    "fit_fcm": "fitting",
    "fit_kmeans": "fitting",
    "fuzzy_silhouette": "validity",
    "memberships": "fitting",
    "partition_coefficient": "validity",
    "xie_beni": "validity",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
