from .find import find_anatomy
from .result import Anatomy

__all__ = ["Anatomy", "find_anatomy"]
