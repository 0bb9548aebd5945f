"""Brain MRI analysis on fuzzy clustering. Research software, not a medical device."""

import lazy_loader

from softvox.portable import follow_marker

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
follow_marker()
