"""Where things are in a brain MRI of any contrast: regions, lobes, lesions and masses."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
