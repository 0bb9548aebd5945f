"""`aseg.stats` and `?h.aparc.stats`.

A value that this scan cannot give is `nan`, since FreeSurfer's table makers would put 0 for a missing one.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy import labels
from softvox.anatomy.labels import REGIONS, WHITE_MATTER_LESION, numbers_of
from softvox.cortex.find import Cortex
from softvox.cortex.fsaverage import average
from softvox.cortex.hemisphere import Hemisphere
from softvox.cortex.measures import measure
from softvox.cortex.table import Row
from softvox.io.freesurfer.formats import MAKER
from softvox.io.freesurfer.volumes import Volumes
from softvox.segment.brain.coverage import WHOLE_REGION
from softvox.segment.stages import Segmentation

# Scripts find these lines by FreeSurfer's very words.
_MEASURES = {
    "BrainSeg": "BrainSegVol, Brain Segmentation Volume",
    "BrainSegNotVent": "BrainSegVolNotVent, Brain Segmentation Volume Without Ventricles",
    "VentricleChoroidVol": "VentricleChoroidVol, Volume of ventricles and choroid plexus",
    "lhCortex": "lhCortexVol, Left hemisphere cortical gray matter volume",
    "rhCortex": "rhCortexVol, Right hemisphere cortical gray matter volume",
    "Cortex": "CortexVol, Total cortical gray matter volume",
    "lhCerebralWhiteMatter": "lhCerebralWhiteMatterVol, Left hemisphere cerebral white matter volume",
    "rhCerebralWhiteMatter": "rhCerebralWhiteMatterVol, Right hemisphere cerebral white matter volume",
    "CerebralWhiteMatter": "CerebralWhiteMatterVol, Total cerebral white matter volume",
    "SubCortGray": "SubCortGrayVol, Subcortical gray matter volume",
    "TotalGray": "TotalGrayVol, Total gray matter volume",
    "SupraTentorial": "SupraTentorialVol, Supratentorial volume",
    "SupraTentorialNotVent": "SupraTentorialVolNotVent, Supratentorial volume",
    "Mask": "MaskVol, Mask Volume",
    "BrainSegVol-to-eTIV": "BrainSegVol-to-eTIV, Ratio of BrainSegVol to eTIV",
    "MaskVol-to-eTIV": "MaskVol-to-eTIV, Ratio of MaskVol to eTIV",
    "EstimatedTotalIntraCranialVol": "eTIV, Estimated Total Intracranial Volume",
}
_IN_APARC = (
    *("BrainSeg", "BrainSegNotVent", "Cortex"),
    *("SupraTentorial", "SupraTentorialNotVent", "EstimatedTotalIntraCranialVol"),
)
_ASEG_COLUMNS = (
    ("Index", "Index", "NA"),
    ("SegId", "Segmentation Id", "NA"),
    ("NVoxels", "Number of Voxels", "unitless"),
    ("Volume_mm3", "Volume", "mm^3"),
    ("StructName", "Structure Name", "NA"),
    *((f"norm{name}", f"Intensity norm{name}", "MR") for name in ("Mean", "StdDev", "Min", "Max", "Range")),
)
_APARC_COLUMNS = (
    ("StructName", "Structure Name", "NA"),
    ("NumVert", "Number of Vertices", "unitless"),
    ("SurfArea", "Surface Area", "mm^2"),
    ("GrayVol", "Gray Matter Volume", "mm^3"),
    ("ThickAvg", "Average Thickness", "mm"),
    ("ThickStd", "Thickness StdDev", "mm"),
    ("MeanCurv", "Integrated Rectified Mean Curvature", "mm^-1"),
    ("GausCurv", "Integrated Rectified Gaussian Curvature", "mm^-2"),
    ("FoldInd", "Folding Index", "unitless"),
    ("CurvInd", "Intrinsic Curvature Index", "unitless"),
)
_UNLISTED = (0, *sorted(labels.WHITE_MATTER + labels.CORTEX))


def _region_volumes(segmentation: Segmentation) -> dict[int, float]:
    """In mm³. These files have no column to say that a region is cut off, so it gets no volume."""
    ml, coverage = segmentation.region_volumes, segmentation.region_coverage
    return {
        region.number: 1000 * ml[region.name] if coverage[region.name] >= WHOLE_REGION else math.nan
        for region in REGIONS
        if region != labels.OUTER_FLUID
    }


def _parcel_rows(cortex: Cortex, hemisphere: Hemisphere) -> tuple[dict[str, Row], Row]:
    """One side's parcels, and its whole. Likewise, what is cut off has no area or volume."""
    whole, rows = f"ctx-{hemisphere.side[0]}h", cortex.desikan_killiany.rows
    is_cut = not hemisphere.in_view.all()  # a mass lowers the coverage too

    def stated(row: Row) -> Row:
        is_short = is_cut and row.coverage < WHOLE_REGION
        return row._replace(area_mm2=math.nan, volume_ml=math.nan) if is_short else row

    parcels = {
        name.removeprefix(f"{whole}-"): stated(row) for name, row in rows.items() if f"{whole}-" in name
    }
    return parcels, stated(rows[whole])


def brain_measures(segmentation: Segmentation, cortex: Cortex, volumes: Volumes) -> dict[str, float]:
    """The values of the `# Measure` lines: our regions, summed as FreeSurfer sums its own."""
    regions, brain = _region_volumes(segmentation), segmentation.brain

    def total(numbers: Iterable[int]) -> float:
        return sum(regions[number] for number in numbers)

    gray = [1000 * _parcel_rows(cortex, side)[1].volume_ml for side in (cortex.left, cortex.right)]
    around_lesions = volumes.ribbon.T[WHITE_MATTER_LESION.number == volumes.aseg.T]
    lesion_voxel = 1000 * segmentation.volumes["WMH"] / max(len(around_lesions), 1)
    white = [regions[n] + lesion_voxel * np.count_nonzero(around_lesions == n) for n in labels.WHITE_MATTER]
    deep = total(labels.NUCLEI + labels.DIENCEPHALON)
    lateral, cerebrum = total(numbers_of("Lateral-Ventricle", "Inf-Lat-Vent")), sum(gray + white) + deep
    tissue = cerebrum + total(labels.CEREBELLAR_CORTEX + labels.CEREBELLAR_WHITE)
    whole, mask = tissue + total(labels.VENTRICLES), 1000 * np.count_nonzero(brain.mask) * brain.scan.voxel_ml
    icv = 1000 * segmentation.volumes.get("ICV", math.nan)
    return {
        "BrainSeg": whole,
        "BrainSegNotVent": tissue,
        "VentricleChoroidVol": lateral,
        **{"lhCortex": gray[0], "rhCortex": gray[1], "Cortex": sum(gray)},
        **{"lhCerebralWhiteMatter": white[0], "rhCerebralWhiteMatter": white[1]},
        "CerebralWhiteMatter": sum(white),
        "SubCortGray": deep,
        "TotalGray": sum(gray) + deep + total(labels.CEREBELLAR_CORTEX),
        "SupraTentorial": cerebrum + lateral,
        "SupraTentorialNotVent": cerebrum,
        "Mask": mask,
        "BrainSegVol-to-eTIV": whole / icv,
        "MaskVol-to-eTIV": mask / icv,
        "EstimatedTotalIntraCranialVol": icv,
    }


def _measure_lines(measures: Mapping[str, float], names: Iterable[str]) -> list[str]:
    return [
        f"Measure {name}, {_MEASURES[name]}, {measures[name]:.6f}, {'unitless' if '-to-' in name else 'mm^3'}"
        for name in names
    ]


def _column_lines(columns: Sequence[tuple[str, str, str]]) -> list[str]:
    return [
        f"TableCol {number:2} {key:9} {text}"
        for number, column in enumerate(columns, 1)
        for key, text in zip(("ColHeader", "FieldName", "Units"), column, strict=True)
    ]


def _file(title: str, head: list[str], columns: Sequence[tuple[str, str, str]], rows: list[str]) -> bytes:
    notice = "Not made by FreeSurfer: never mix these values with FreeSurfer's in one analysis."
    head = [title, "", "generating_program softvox", f"cvs_version {MAKER}", notice, *head]
    head.append(" ".join(["ColHeaders", *(column[0] for column in columns)]))
    return "\n".join([*(f"# {line}" for line in head), *rows, ""]).encode()


def _intensity_cells(values: NDArray) -> str:
    if not len(values):
        return f" {math.nan:10}" * 5
    figures = values.mean(), values.std(), values.min(), values.max(), np.ptp(values)
    return "".join(f" {figure:10.4f}" for figure in figures)


def aseg_stats(
    segmentation: Segmentation, volumes: Volumes, measures: Mapping[str, float], subject: str
) -> bytes:
    listed = {number: mm3 for number, mm3 in _region_volumes(segmentation).items() if number not in _UNLISTED}
    is_listed, names = volumes.aseg.T > 0, {region.number: region.name for region in REGIONS}
    numbers, intensities, rows = volumes.aseg.T[is_listed], volumes.brain.T[is_listed], []
    for index, (number, mm3) in enumerate(listed.items(), 1):
        values = intensities[numbers == number]
        rows.append(
            f"{index:3} {number:3} {len(values):9} {mm3:10.1f}  {names[number]:30}{_intensity_cells(values)}"
        )
    head = [
        *("anatomy_type volume", "", f"subjectname {subject}"),
        *_measure_lines(measures, _MEASURES),
        *("SegVolFile mri/aseg.mgz", "InVolFile  mri/norm.mgz", "InVolFrame 0"),
        *("Excluding Cortical Gray and White Matter", " ".join(["ExcludeSegId", *map(str, _UNLISTED)])),
        "VoxelVolume_mm3 1",
        *_column_lines(_ASEG_COLUMNS),
        *(f"NRows {len(rows)}", f"NTableCols {len(_ASEG_COLUMNS)}"),
    ]
    return _file("Title Segmentation Statistics", head, _ASEG_COLUMNS, rows)


def aparc_stats(
    cortex: Cortex, hemisphere: Hemisphere, curvature: NDArray, measures: Mapping[str, float], subject: str
) -> bytes:
    """The last three columns, of Gaussian curvature and folding, only hold their place."""
    (parcels, whole), hemi = _parcel_rows(cortex, hemisphere), f"{hemisphere.side[0]}h"
    names = dict(enumerate(average(hemisphere.side).desikan_killiany.names))
    found = measure(hemisphere.surfaces, hemisphere.parcels, names, hemi, hemisphere.is_measured)
    bends = np.bincount(hemisphere.parcels, np.abs(curvature) * hemisphere.surfaces.areas, len(names))
    rows = []
    for name, bend in zip(names.values(), bends.tolist(), strict=True):
        if row := parcels.get(name):
            spread = math.nan if math.isnan(row.thickness_mm) else found[name].thickness_sd_mm
            rows.append(
                f"{name:40} {found[name].vertex_count:5} {row.area_mm2:6.0f} {1000 * row.volume_ml:6.0f} "
                f"{row.thickness_mm:6.3f} {spread:5.3f} {bend / (row.area_mm2 or math.nan):9.3f}"
                + f" {math.nan:8}"
                * 3
            )
    head = [
        *("", "anatomy_type surface", f"subjectname {subject}", f"hemi {hemi}"),
        f"AnnotationFile ../label/{hemi}.aparc.annot",
        f"Measure Cortex, NumVert, Number of Vertices, {found[hemi].vertex_count}, unitless",
        f"Measure Cortex, WhiteSurfArea, White Surface Total Area, {whole.area_mm2:.1f}, mm^2",
        f"Measure Cortex, MeanThickness, Mean Thickness, {whole.thickness_mm:.5f}, mm",
        *_measure_lines(measures, _IN_APARC),
        f"NTableCols {len(_APARC_COLUMNS)}",
        *_column_lines(_APARC_COLUMNS),
    ]
    return _file(
        "Table of FreeSurfer cortical parcellation anatomical statistics", head, _APARC_COLUMNS, rows
    )
