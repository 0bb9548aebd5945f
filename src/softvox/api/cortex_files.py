"""The files that a cortex is saved as."""

from collections.abc import Callable
from functools import partial

from numpy.typing import NDArray

from softvox.anatomy.labels import REGIONS
from softvox.cortex.find import Cortex, Parcellation
from softvox.cortex.fsaverage import SIDES
from softvox.cortex.hemisphere import Hemisphere
from softvox.cortex.parcels.image import parcels_of
from softvox.io.atomic import Content
from softvox.io.color_tables import viewer_tables
from softvox.io.delimited import colors_table, cortex_table
from softvox.io.gifti import encode_labels, encode_shape, encode_surface
from softvox.io.names import ATLAS_ENDINGS, CORTEX_ENDINGS


def _labels(parcellation: Parcellation, name: str) -> list[Content]:
    sides = zip(parcellation.labels, parcellation.annotations, SIDES, strict=True)
    return [partial(encode_labels, *side, name) for side in sides]


def _of_side(hemisphere: Hemisphere) -> list[Content]:
    side = hemisphere.side
    return [
        *(
            partial(encode_surface, getattr(hemisphere, kind), side, kind)
            for kind in ("white", "pial", "sphere")
        ),
        lambda: encode_shape(hemisphere.thickness, side, "thickness"),
        lambda: encode_shape(hemisphere.fsaverage5_thickness, side, "thickness"),
    ]


def cortex_files(cortex: Cortex, as_image: Callable[[NDArray], Content]) -> dict[str, Content]:
    labels = [*REGIONS, *parcels_of("left"), *parcels_of("right")]
    contents = [
        cortex_table(cortex.desikan_killiany.rows),
        as_image(cortex.image),
        colors_table(labels),
        *_of_side(cortex.left),
        *_of_side(cortex.right),
        *_labels(cortex.desikan_killiany, "aparc"),
    ]
    files = dict(zip(CORTEX_ENDINGS, contents, strict=True))
    files |= viewer_tables("desc-regions", labels)  # so that they serve both images
    if cortex.atlas:
        contents = [cortex_table(cortex.atlas.rows), *_labels(cortex.atlas, "atlas")]
        files |= zip(ATLAS_ENDINGS, contents, strict=True)
    return files
