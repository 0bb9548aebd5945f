"""What each file of a subject's folder holds."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from softvox.anatomy.labels import OUTER_FLUID, REGIONS
from softvox.cortex.find import Cortex
from softvox.cortex.hemisphere import Hemisphere
from softvox.cortex.parcels.image import parcels_of
from softvox.cortex.sphere.folds import Folds, folds_of
from softvox.io.atomic import Content
from softvox.io.color_tables import viewer_tables
from softvox.io.freesurfer import formats
from softvox.io.freesurfer.conform import Conformed
from softvox.io.freesurfer.stats import aparc_stats, aseg_stats, brain_measures
from softvox.io.freesurfer.volumes import Volumes, conformed_volumes
from softvox.segment.stages import Segmentation
from softvox.space.scan import Scan
from softvox.threads import side_by_side, thread_map


def _rawavg(scan: Scan) -> bytes:
    is_storable = scan.data.dtype in (np.uint8, np.int16, np.int32)
    return formats.encode_volume(scan.data if is_storable else np.asarray(scan.data, np.float32), scan.affine)


def _volume_files(volumes: Volumes, grid: Conformed) -> dict[str, Content]:
    encode = partial(formats.encode_volume, affine=grid.affine)
    images = {"orig": volumes.orig, "T1": volumes.t1, "aseg": volumes.aseg, "aparc+aseg": volumes.parcels}
    return {
        **{f"mri/{name}.mgz": partial(encode, image) for name, image in images.items()},
        **dict.fromkeys(
            (f"mri/{name}.mgz" for name in ("brainmask", "brain", "norm")), encode(volumes.brain)
        ),
        "mri/ribbon.mgz": partial(encode, volumes.ribbon),
    }


def _side_files(
    cortex: Cortex, side: Hemisphere, folds: Folds, grid: Conformed, measures: Mapping[str, float], name: str
) -> dict[str, Content]:
    hemi, white = f"{side.side[0]}h", grid.surface(side.white)
    meshes = {
        "white": white,
        "pial": grid.surface(side.pial),
        "inflated": folds.inflated,
        "sphere": folds.sphere,
        "sphere.reg": side.sphere,
    }
    values = {
        "thickness": side.thickness,
        "area": side.surfaces.areas,
        "volume": side.surfaces.volumes,
        "curv": folds.curvature,
        "sulc": folds.sulcal_depth,
    }
    atlas = cortex.desikan_killiany.annotations[side is cortex.right]
    return {
        **{f"surf/{hemi}.{kind}": partial(formats.encode_surface, it, grid) for kind, it in meshes.items()},
        **{f"surf/{hemi}.{kind}": partial(formats.encode_values, it, white) for kind, it in values.items()},
        f"label/{hemi}.aparc.annot": partial(formats.encode_annotation, side.parcels, atlas),
        f"label/{hemi}.cortex.label": partial(formats.encode_label, side.parcels > 0, white, name),
        f"stats/{hemi}.aparc.stats": partial(aparc_stats, cortex, side, folds.curvature, measures, name),
    }


def subject_files(scan: Scan, segmentation: Segmentation, cortex: Cortex, name: str) -> dict[str, Content]:
    """By their paths in the folder. The one that says that all is done comes last."""
    sides = cortex.left, cortex.right
    grid = Conformed.of(scan, np.concatenate([side.pial.vertices[::50] for side in sides]))
    volumes, folds = side_by_side(
        lambda: conformed_volumes(scan, segmentation, cortex, grid),
        lambda: thread_map(folds_of, [side.white for side in sides]),
    )
    measures = brain_measures(segmentation, cortex, volumes)
    labels = [*(each for each in REGIONS if each != OUTER_FLUID), *parcels_of("left"), *parcels_of("right")]
    return {
        "mri/rawavg.mgz": partial(_rawavg, scan),
        **_volume_files(volumes, grid),
        "mri/transforms/talairach.xfm": formats.encode_talairach(segmentation.brain.anatomy.pose.to_template),
        **_side_files(cortex, cortex.left, folds[0], grid, measures, name),
        **_side_files(cortex, cortex.right, folds[1], grid, measures, name),
        **viewer_tables("label/aparc+aseg", labels),
        "stats/aseg.stats": partial(aseg_stats, segmentation, volumes, measures, name),
        "scripts/build-stamp.txt": f"{formats.MAKER}\n".encode(),
        "scripts/recon-all.done": f"{'-' * 30}\nSUBJECT {name}\nVERSION {formats.MAKER}\n".encode(),
    }
