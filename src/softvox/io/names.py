"""The BIDS derivative names of a scan's results."""

import re
from collections.abc import Sequence
from pathlib import Path

SUFFIXES = {"t1": "T1w", "t2": "T2w", "pd": "PDw", "flair": "FLAIR"}
SPACE = "MNI152NLin2009aSym"
CHANGE_FILES = ("report.html", "change.tsv", "quality.json", "dseg.nii.gz", "dseg.tsv", "lesions.tsv")
_OF_SIDE = (
    "white.surf.gii",
    "pial.surf.gii",
    "space-fsaverage_desc-reg_sphere.surf.gii",
    "thickness.shape.gii",
    "space-fsaverage5_thickness.shape.gii",
)
CORTEX_ENDINGS = (
    *("cortex.tsv", "desc-aparcaseg_dseg.nii.gz", "desc-aparcaseg_dseg.tsv"),
    *(f"hemi-{side}_{ending}" for side in "LR" for ending in _OF_SIDE),
    *(f"hemi-{side}_desc-aparc_dseg.label.gii" for side in "LR"),
)
ATLAS_ENDINGS = ("desc-atlas_cortex.tsv", *(f"hemi-{side}_desc-atlas_dseg.label.gii" for side in "LR"))
NORMS_ENDING = "norms.tsv"
LESION_ENDINGS = ("label-WMH_probseg.nii.gz", "desc-each_lesions.tsv")  # where a FLAIR drew them
# Under these an earlier release wrote what could be taken for today's results.
RETIRED_ENDINGS = (
    "dseg.tsv",
    *(f"space-{SPACE}_label-{name}_desc-modulated_probseg.nii.gz" for name in ("GM", "WM")),
)
_EXTENSION = re.compile(r"(\.(nii|hdr|img|mgh|mgz|mnc))?(\.(gz|bz2|zst|svx))?$", re.IGNORECASE)
_BEFORE_ACQUISITION = ("sub-", "ses-", "task-")


def file_stem(path: Path) -> str:
    """The name without its extension and, if it is a BIDS name, without its contrast and `desc-`."""
    stem = _EXTENSION.sub("", path.name)
    if stem.startswith("sub-"):
        stem = re.sub(r"_desc-[^_]*|_(T1w|T2w|PDw|FLAIR)$", "", stem)
    return stem or "scan"


def named_contrast(paths: Sequence[Path]) -> str | None:
    """The one contrast that a scan's file name states, as in T1.nii or sub-01_T2w.nii.gz."""
    words = re.split(r"[\W_]+", paths[0].name.lower()) if paths else []
    found = {word.removesuffix("w") for word in words} & SUFFIXES.keys()
    return found.pop() if len(found) == 1 else None


def contrast_stem(stem: str, contrast: str) -> str:
    """Marks other contrasts' results in `acq-`, so that they never overwrite those of a subject's T1."""
    return stem if contrast == "t1" else marked_stem(stem, SUFFIXES[contrast])


def change_ending(name: str) -> str:
    """Marked so that a change's files can lie beside the later scan's segmentation."""
    return name if name == "change.tsv" else f"desc-change_{name}"


def marked_stem(stem: str, mark: str) -> str:
    entities = stem.split("_")
    if not stem.startswith("sub-"):
        return f"{stem}_acq-{mark}"
    leading = [entity for entity in entities if entity.startswith(_BEFORE_ACQUISITION)]
    acquisition = next((entity for entity in entities if entity.startswith("acq-")), "acq-")
    rest = [entity for entity in entities if entity not in (*leading, acquisition)]
    return "_".join([*leading, acquisition + mark, *rest])


def preproc_name(contrast: str) -> str:
    return f"desc-preproc_{SUFFIXES[contrast]}"


def template_endings(contrast: str) -> list[str]:
    """The scan and its sidecar, modulated GM and WM, and the fields to the template and back.

    A field is named for the way that it carries images, which is against the way that it takes points.
    """
    suffix = SUFFIXES[contrast]
    return [
        *(f"space-{SPACE}_{preproc_name(contrast)}.{extension}" for extension in ("nii.gz", "json")),
        *(f"space-{SPACE}_label-{name}_desc-modulated_volume.nii.gz" for name in ("GM", "WM")),
        *(f"from-{a}_to-{b}_mode-image_xfm.nii.gz" for a, b in ((suffix, SPACE), (SPACE, suffix))),
    ]


def is_of_image(ending: str) -> bool:
    """Whether a result is a volume or a surface, or only serves one."""
    return ending.endswith((".nii.gz", ".gii", ".txt", "dseg.tsv", "labels.tsv")) or "desc-preproc" in ending


def flair_endings(contrast: str) -> list[str]:
    """A second scan's FLAIR as it lies on the first, its transform, and the lesions on its own grid."""
    return [
        "desc-aligned_FLAIR.nii.gz",
        f"from-FLAIR_to-{SUFFIXES[contrast]}_mode-image_xfm.txt",
        "space-FLAIR_label-WMH_mask.nii.gz",
    ]


def segment_endings(
    contrast: str, *, template: bool, cortex: bool = False, atlas: bool = False, flair: bool = False
) -> list[str]:
    """All that `segment` writes of a human brain, the main file first."""
    preproc = preproc_name(contrast)
    return [
        "report.html",
        f"{preproc}.nii.gz",
        *(f"label-{name}_probseg.nii.gz" for name in ("GM", "WM", "CSF")),
        *(
            "dseg.nii.gz",
            "desc-brain_mask.nii.gz",
            "quality.json",
            "labels.tsv",
            f"{preproc}.json",
            "volumes.tsv",
        ),
        *(
            f"desc-{kind}_{ending}"
            for kind in ("regions", "lobes")
            for ending in ("dseg.nii.gz", "dseg.tsv", "freeview.txt", "itksnap.txt")
        ),
        *("label-WMH_mask.nii.gz", "lesions.tsv", "regions.tsv"),
        *(LESION_ENDINGS if flair or contrast == "flair" else ()),
        *(flair_endings(contrast) if flair else ()),
        *(template_endings(contrast) if template else ()),
        *(CORTEX_ENDINGS if cortex or atlas else ()),
        *(ATLAS_ENDINGS if atlas else ()),
    ]
