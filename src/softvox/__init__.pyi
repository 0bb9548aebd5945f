from .api.change import ChangeResult, measure_change
from .api.tissue import segment_tissue
from .api.tissue_result import TissueResult
from .api.tumor import TumorResult, segment_tumor
from .errors import InputError

__version__: str
__all__ = [
    "ChangeResult",
    "InputError",
    "TissueResult",
    "TumorResult",
    "measure_change",
    "segment_tissue",
    "segment_tumor",
]
