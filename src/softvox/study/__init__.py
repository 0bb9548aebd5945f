"""A BIDS study: which scans belong together, what is out of date, running them, and the group's tables."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
