"""Segmentation with the class order and the files of FSL's FAST."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.io.atomic import check_outputs, write_files
from softvox.io.fast import OutputType, basename, find_image
from softvox.io.scans import ScanFile, read_scan
from softvox.io.template import load_template
from softvox.segment.brain.find import Brain, find_brain
from softvox.segment.classes.find import Classes, find_classes
from softvox.segment.tissue.classify import classify
from softvox.space.scan import LabelImage
from softvox.threads import thread_map

MOST_CLASSES = 10
_CONTRASTS = {1: "t1", 2: "t2", 3: "pd"}
_PURE_FRACTION = 0.9
# The advice of `segment`'s messages, for a command that has other flags.
_ADVICE = {
    "--contrast": "give -t 1 for a T1, -t 2 for a T2 or -t 3 for a PD scan",
    "--mask": "check the scan's orientation, or give a brain-extracted image",
}
_log = logging.getLogger("softvox")


@dataclass(frozen=True)
class FastResult:
    """Classes are in FAST's order. So are the columns of `centers`: the last image given comes first."""

    names: tuple[str, ...] | None  # known for three classes in one image
    centers: NDArray
    volumes: list[float]  # in mL
    paths: list[Path]


def mixel_types(classes: Classes) -> NDArray:
    """A pure voxel's class, or the class count plus the place of a mixed voxel's pair in FAST's list."""
    count, fractions = len(classes.fractions), classes.fractions
    pairs = [(0, 1), (0, 2), (1, 2)] if count == 3 else [(a, a + 1) for a in range(count - 1)]
    types, is_mixed = classes.labels.copy(), fractions.max(axis=0) < _PURE_FRACTION
    for place, (a, b) in enumerate(pairs):
        types[is_mixed & (fractions[a] + fractions[b] >= _PURE_FRACTION)] = count + place
    return types


def _shared_brain(files: Sequence[ScanFile], contrast: str | None) -> tuple[Brain, list[NDArray]]:
    """The brain that every image covers, and each image within its window."""
    first, brains = files[0], []
    for file in files:
        if file.grid.shape != first.grid.shape or not np.allclose(
            file.scan.affine, first.scan.affine, atol=0.01
        ):
            raise InputError(
                f"expected the channels on one grid, but {file.paths[0]} and {first.paths[0]} differ in "
                "shape or position; register one to the other first"
            )
    mask = None
    for file in files:
        brain = find_brain(file.scan, load_template, mask, contrast if len(files) == 1 else None)
        brains.append(brain)
        if brain.mask_source == "extracted":
            _log.info(
                "Note: %s is a whole head, so only the brain found in it is segmented.", file.paths[0].name
            )
        if len(brains) < len(files):
            mask = LabelImage(brain.window.put(brain.mask), file.scan.affine)
    others = [brain.window.take(other.window.put(other.scan.data)) for other in brains[:-1]]
    return brain, [*others, brain.scan.data]


def _segment(
    files: Sequence[ScanFile], count: int, image_type: int, correct_bias: bool
) -> tuple[Brain, list[NDArray], Classes]:
    contrast = _CONTRASTS[image_type]
    brain, channels = _shared_brain(files, contrast)
    channels.reverse()  # FAST counts channels from the end of its command line
    # FAST's classes run from dark to bright, and the other way with -t 2.
    if count == 3 and len(files) == 1:
        tissues = classify(brain, load_template(), contrast=contrast, correct_bias=correct_bias)
        order = np.array([2, 1, 0] if contrast == "pd" else [0, 1, 2])
        return brain, channels, Classes.of_tissues(tissues).reordered(order)
    classes = find_classes(channels, brain.mask, brain.scan.spacing, count, correct_bias)
    order = np.argsort(classes.centers[:, 0])
    return brain, channels, classes.reordered(order[::-1] if contrast == "t2" else order)


def _reworded(error: InputError) -> InputError:
    problem, _, advice = str(error).rpartition(";")
    if "expected the mask" in problem:
        return InputError(
            "expected the channels to show the same brain, but they hardly overlap; register them"
        )
    return next((InputError(f"{problem}; {text}") for flag, text in _ADVICE.items() if flag in advice), error)


def _output_base(out: str | os.PathLike[str] | None, last: Path) -> str:
    if out is None:
        return str(basename(last))
    if Path(out).name in ("", "..") or os.fspath(out).endswith(("/", os.sep)):
        raise InputError(
            f"expected -o to give the start of the file names, such as out/brain, got {str(out)!r}"
        )
    return str(basename(Path(out).expanduser()))


def fast(
    images: Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str] | None = None,
    *,
    n_classes: int = 3,
    image_type: int = 1,
    correct_bias: bool = True,
    partial_volumes: bool = True,
    segments: bool = False,
    probabilities: bool = False,
    bias: bool = False,
    restored: bool = False,
) -> FastResult:
    """Segment aligned `images` and write FAST's files, all or none, as FSLOUTPUTTYPE says."""
    if not 2 <= n_classes <= MOST_CLASSES:
        raise InputError(f"expected 2 to {MOST_CLASSES} classes with -n, got {n_classes}")
    if image_type not in _CONTRASTS:
        raise InputError(f"expected -t 1 (T1), 2 (T2) or 3 (PD), got {image_type}")
    output_type = OutputType.from_environment()
    sources = [find_image(Path(image)) for image in images]
    base = _output_base(out, sources[-1])
    files = [read_scan(source) for source in sources]
    try:
        brain, channels, classes = _segment(files, n_classes, image_type, correct_bias)
    except InputError as error:
        raise _reworded(error) from error

    # Each gives the values of the brain's voxels.
    makers: dict[str, Callable[[], NDArray]] = {"seg": lambda: classes.labels + 1}
    if partial_volumes:
        makers |= {f"pve_{k}": classes.fractions[k].view for k in range(n_classes)}
        makers |= {"pveseg": makers["seg"], "mixeltype": partial(mixel_types, classes)}
    if segments:
        makers |= {f"seg_{k}": partial(np.equal, classes.labels, k) for k in range(n_classes)}
    if probabilities:
        makers |= {f"prob_{k}": row.view for k, row in enumerate(classes.memberships())}
    for number, (channel, gain) in enumerate(zip(channels, classes.gains, strict=True), 1):
        mark = f"_{number}" if len(channels) > 1 else ""
        if bias:
            makers[f"bias{mark}"] = gain.view
        if restored:
            makers[f"restore{mark}"] = partial(np.divide, channel[brain.mask], gain)

    grid, region = files[-1].grid, brain.window.put(brain.mask)

    def encode(ending: str) -> list[bytes]:
        values = makers[ending]()
        box = np.zeros(brain.mask.shape, np.float32 if values.dtype.kind == "f" else np.int32)
        box[brain.mask] = values
        whole = brain.window.put(box)
        if ending.startswith("bias"):
            whole[~region] = 1
        return output_type.encode(grid, whole)

    paths = [path for ending in makers for path in output_type.paths(f"{base}_{ending}")]
    check_outputs(paths, [path for file in files for path in file.paths])
    contents = [content for parts in thread_map(encode, makers) for content in parts]
    write_files(dict(zip(paths, contents, strict=True)))
    if brain.is_partial:
        _log.info("Warning: the field of view cuts off the brain, so its volumes are partial.")
    volumes = classes.fractions.sum(axis=1, dtype=float) * brain.scan.voxel_ml
    return FastResult(classes.names, classes.centers, volumes.tolist(), paths)
