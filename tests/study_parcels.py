"""A cortex for a study's tests, in which real ones would take most of the time."""

import nibabel as nib
import numpy as np

from softvox.cortex import find, hemisphere, quality
from softvox.cortex.fsaverage import average, sphere
from softvox.cortex.surfaces.reconstruct import Surfaces
from softvox.cortex.table import Row
from softvox.space.mesh import Mesh, vertex_normals
from softvox.study.entries import SIDES


def use_fsaverage_surfaces(monkeypatch):
    """Each scan gets fsaverage's meshes, unjudged, and thicker with its voxels. All that follows is real."""

    def reconstruct(scan, *arguments):
        usual = average(arguments[-1])
        is_cortex = usual.desikan_killiany.labels > 0
        thickness = (0.8 * scan.spacing[0] * is_cortex).astype("f4")
        pial = usual.white.vertices + thickness[:, None] * vertex_normals(usual.white)
        return Surfaces(usual.white, Mesh(pial, usual.white.triangles), thickness, is_cortex)

    monkeypatch.setattr(hemisphere, "reconstruct", reconstruct)
    monkeypatch.setattr(hemisphere, "register", lambda *_: sphere())
    monkeypatch.setattr(find, "why_no_thickness", lambda _: "")
    monkeypatch.setattr(quality, "LIMITS", ())


def write_atlas(folder, names=("front", "back")):
    labels, colors = (sphere().vertices[:, 1] < 0).astype(int), np.array([[200, 0, 0, 0], [0, 0, 200, 0]])
    paths = [folder / f"{side}.halves.annot" for side in ("lh", "rh")]
    for path in paths:
        nib.freesurfer.write_annot(path, labels, colors, names)
    return paths


def synthetic_parcels(names, rng, thickness=(2.5, 2.5)):
    """The rows of both sides' parcels with these names, about as thick as each side."""
    rows = {
        f"{side}-{name}": Row(mm * rng.normal(1, 0.02), rng.normal(2500, 100), rng.normal(7, 0.3), 1.0, "")
        for side, mm in zip(SIDES, thickness, strict=True)
        for name in names
    }
    areas = rng.normal(85_000, 3000, 2).tolist()
    return rows | {
        side: Row(mm, area, 240.0, 1.0, "") for side, mm, area in zip(SIDES, thickness, areas, strict=True)
    }
