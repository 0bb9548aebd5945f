"""Segmentation with the class order and the files of FSL's FAST."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.api.judged import QUALITY, REPORT, Judged, label_of
from softvox.api.result import input_paths, scan_fingerprint
from softvox.api.tissue_steps import segment_subject
from softvox.errors import InputError, Option, Wording
from softvox.io.atomic import Content, check_outputs
from softvox.io.fast import OutputType, basename, earlier_files, find_image
from softvox.io.outputs import Outputs
from softvox.io.scans import ScanFile, ScanFiles, read_scan
from softvox.report.heading import Heading
from softvox.segment.brain.subject import Brain, Subject, taken_as_stated
from softvox.segment.classes.fast import are_tissues, in_fast_order, mixel_types, shared_brain
from softvox.segment.classes.find import Classes, find_classes
from softvox.segment.quality.verdict import Judgement, judge

MOST_CLASSES = 10
_CONTRASTS = {1: "t1", 2: "t2", 3: "pd"}
# The advice for a parameter of `segment_tissue` that `fast` lacks.
_ADVICE: dict[str | None, Wording] = {
    "contrast": (
        "give ",
        Option("image_type", 1),
        " for a T1, ",
        Option("image_type", 2),
        " for a T2 or ",
        Option("image_type", 3),
        " for a PD scan",
    ),
    "mask": "give a brain-extracted image",
}
_log = logging.getLogger("softvox")


@dataclass(frozen=True, eq=False)
class FastResult(Judged):
    """Classes are in FAST's order. So are the columns of `centers`: the last image given comes first."""

    names: tuple[str, ...] | None  # known for three classes in one image
    centers: NDArray
    volumes: list[float]  # in mL
    base: Path  # the start of the names of the files that `fast` wrote
    makers: dict[str, Content] = field(repr=False)
    page: Callable[[], bytes] = field(repr=False)  # makes the report

    @property
    def paths(self) -> list[Path]:
        return [self.path(self.base, ending) for ending in self.contents(self.base)]

    def contents(self, output: Path) -> dict[str, Content]:
        return {**self.makers, QUALITY: self.quality_file}

    def report(self) -> bytes:
        return self.page()

    def _write(
        self, contents: Mapping[str, Content], output: str | os.PathLike[str], force: bool
    ) -> dict[str, Path]:
        """Replace the files of this base name, as FAST does, and remove those left from other options.

        Unless `force` is set, a leftover that was edited, or that softvox did not write, is kept and named.
        """
        base = Path(output).expanduser()
        paths = {ending: self.path(base, ending) for ending in contents}
        outputs = Outputs(list(paths.values()), self.source, self.inputs, force=True)
        outputs.write({paths[ending]: content for ending, content in contents.items()}, is_whole=True)
        runs = [Outputs([self.path(base, lead)], self.source) for lead in (next(iter(self.makers)), REPORT)]
        for path in earlier_files(base):
            if any(path.samefile(kept) for kept in (*paths.values(), *self.inputs) if kept.exists()):
                continue
            if force or not all(run.objection(path) for run in runs):
                path.unlink()
            else:
                _log.warning(
                    "Note: %s is not from this run. It was edited or is not ours, so it stays.", path
                )
        return paths

    def path(self, output: Path, ending: str) -> Path:
        return Path(f"{output}_{ending}")


def _check_grids(files: Sequence[ScanFile]) -> None:
    first = files[0]
    for file in files:
        if file.grid.shape != first.grid.shape or not np.allclose(
            file.scan.affine, first.scan.affine, atol=0.01
        ):
            raise InputError(
                f"expected the channels on one grid, but {file.paths[0]} and {first.paths[0]} differ in "
                "shape or position",
                "register one to the other first",
                parameter="images",
            )


class _Found(NamedTuple):
    subject: Subject
    classes: Classes
    judgement: Judgement
    page: Callable[[], bytes]


def _tissues(file: ScanFile, subject: Subject, contrast: str, correct_bias: bool) -> _Found:
    result = segment_subject(
        ScanFiles(file),
        taken_as_stated(subject, contrast),
        None,
        contrast,
        correct_bias=correct_bias,
        keep_mass=True,
    )
    return _Found(
        subject,
        Classes.of_tissues(result.tissues),
        result.judgement,
        lambda: replace(result, label=label_of(file)).report(),
    )


def _unnamed(
    files: Sequence[ScanFile], subject: Subject, channels: Sequence[NDArray], count: int, correct_bias: bool
) -> _Found:
    def page() -> bytes:
        from softvox.report.brain import brain_report

        return brain_report(
            subject, Heading(label_of(files[-1]), scan_fingerprint(files[-1].scan)), judgement
        )

    classes = find_classes(channels, subject.mask, subject.scan.spacing, count, correct_bias)
    judgement = judge(subject, max(file.lossy_error for file in files))
    return _Found(subject, classes, judgement, page)


def _segment(
    files: Sequence[ScanFile], count: int, contrast: str, correct_bias: bool
) -> tuple[_Found, list[NDArray]]:
    try:
        brains, channels = shared_brain([file.scan for file in files], count)
        channels.reverse()  # FAST counts channels from the end of its command line
        if are_tissues(count, len(files)):
            found = _tissues(files[0], brains[0], contrast, correct_bias)
        else:
            found = _unnamed(files, brains[-1], channels, count, correct_bias)
    except InputError as error:
        if error.parameter not in _ADVICE:
            raise
        parameter = "image_type" if error.parameter == "contrast" else "images"
        raise error.advising(_ADVICE[error.parameter], parameter) from error
    if isinstance(brains[0], Brain) and brains[0].has_skull:
        _log.info(
            "Note: %s is a whole head, so only the brain found in it is segmented.", files[0].paths[0].name
        )
    return found._replace(classes=in_fast_order(found.classes, contrast)), channels


def _output_base(out: str | os.PathLike[str] | None, last: Path) -> Path:
    if out is None:
        return basename(last)
    if Path(out).name in ("", "..") or os.fspath(out).endswith(("/", os.sep)):
        raise InputError(
            (
                "expected ",
                Option("out"),
                f" to give the start of the file names, such as out/brain, got {str(out)!r}",
            ),
            parameter="out",
        )
    return basename(Path(out).expanduser())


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
    keep_failed: bool = False,
    force: bool = False,
) -> FastResult:
    """Segment aligned `images` and write FAST's files, all or none, as FSLOUTPUTTYPE says.

    Parameters
    ----------
    images : the paths of the channels.
    out : the start of the file names (`-o`); by default, the last image's.
    n_classes, image_type : `-n` and `-t`.
    correct_bias, partial_volumes : False for `-N` and `--nopve`.
    segments, probabilities, bias, restored : True for `-g`, `-p`, `-b` and `-B`.
    keep_failed : write the results of a scan that fails its check. Else it gets only a report, and raises.
    force : also remove stale files of this base name that were edited, or that softvox did not write.

    Examples
    --------
    >>> fast(["brain.nii.gz"], "out/brain", restored=True).names
    ('CSF', 'GM', 'WM')
    """
    if not 2 <= n_classes <= MOST_CLASSES:
        raise InputError(
            (f"expected 2 to {MOST_CLASSES} classes with ", Option("n_classes"), f", got {n_classes}"),
            parameter="n_classes",
        )
    if image_type not in _CONTRASTS:
        raise InputError(
            ("expected ", Option("image_type", 1), f" (T1), 2 (T2) or 3 (PD), got {image_type}"),
            parameter="image_type",
        )
    output_type = OutputType.from_environment()
    sources = [find_image(Path(image)) for image in images]
    base = _output_base(out, sources[-1])
    check_outputs([Path(f"{base}_seg{output_type.extensions[0]}")], sources)
    files = [read_scan(source) for source in sources]
    _check_grids(files)
    (brain, classes, judgement, page), channels = _segment(
        files, n_classes, _CONTRASTS[image_type], correct_bias
    )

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

    def encode(ending: str, extension: str) -> bytes:
        values = makers[ending]()
        box = np.zeros(brain.mask.shape, np.float32 if values.dtype.kind == "f" else np.int32)
        box[brain.mask] = values
        whole = brain.window.put(box)
        if ending.startswith("bias"):
            whole[~region] = 1
        return output_type.encode(grid, whole, extension)

    result = FastResult(
        classes.names,
        classes.centers,
        (classes.fractions.sum(axis=1, dtype=float) * brain.scan.voxel_ml).tolist(),
        base,
        {
            ending + extension: partial(encode, ending, extension)
            for ending in makers
            for extension in output_type.extensions
        },
        page,
        judgement=judgement,
        inputs=input_paths(*files),
        source="fast",  # whatever the images were, the base name is theirs
    )
    result.save_unless_failed(base, keep_failed=keep_failed, force=force)
    return result
