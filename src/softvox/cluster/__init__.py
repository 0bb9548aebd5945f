"""Fuzzy and hard clustering: arrays in, centers and memberships out.

Names load on first use. The array functions need only NumPy and Numba; the estimators bring in scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
