"""The volumes that one DICOM series holds: one for each echo, without phase images and reference slices."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from nibabel import Nifti1Header

from softvox.errors import InputError
from softvox.io.dicom.converter import Run, run_dcm2niix
from softvox.io.dicom.files import ImageFile, set_apart
from softvox.io.nifti import load_image

_MAX_REFERENCE_SLICES = 3  # one in each plane


class Volume(NamedTuple):
    path: Path
    sidecar: dict[str, Any]

    @property
    def echo_ms(self) -> float:
        return 1000 * self.sidecar.get("EchoTime", 0)

    @property
    def part(self) -> str:
        """Which part of the complex signal it is, as dcm2niix marks its name."""
        marked = re.search("_(ph|real|imaginary)", self.path.stem)
        return marked[1].replace("ph", "phase") if marked else "magnitude"


def described_volumes(folder: Path) -> list[Volume]:
    """Every volume of which dcm2niix has written a sidecar below `folder`."""
    return [
        Volume(path.with_suffix(".nii"), json.loads(path.read_text(errors="replace"), strict=False))
        for path in sorted(folder.rglob("*.json"))
    ]


def by_echo(volumes: Iterable[Volume]) -> dict[int, list[Volume]]:
    """By the scanner's echo numbers or, where those do not tell the echoes apart, in order of echo time."""
    groups: dict[tuple[float, int], list[Volume]] = {}
    for volume in volumes:
        groups.setdefault((volume.echo_ms, volume.sidecar.get("EchoNumber", 1)), []).append(volume)
    is_numbered = len({number for _, number in groups}) == len(groups)
    return {key[1] if is_numbered else rank: groups[key] for rank, key in enumerate(sorted(groups), 1)}


def convert_volumes(number: int, files: list[ImageFile], scratch: Path) -> list[Volume]:
    """Convert one series, or say what is wrong with it. No other series has a say."""
    usual_size = Counter(file.size for file in files).most_common(1)[0][0]
    files = [file for file in files if file.is_readable or file.size == usual_size]
    run = run_dcm2niix(set_apart(files, scratch / "series"), scratch / "nifti")
    volumes = described_volumes(scratch / "nifti")
    if not volumes:  # dcm2niix gives up on a CT's uneven slices, but can still say what they are
        run_dcm2niix(scratch / "series", scratch / "sidecars", "-b", "o")
    described = volumes or described_volumes(scratch / "sidecars")
    if described and (modality := described[0].sidecar.get("Modality", "MR")) != "MR":
        raise InputError(
            f"expected an MR image, but series {number} is a {modality!r}",
            "choose another",
            parameter="series",
        )
    if (uids := len({volume.path.parent for volume in volumes})) > 1:
        raise InputError(
            f"expected one series {number}, but {uids} share that number",
            "give the folder of one",
            parameter="series",
        )
    if run.cause or run.status or not volumes or not all(file.is_readable for file in files):
        found, advice = run.cause or (_other_cause(run, scratch), "export it again")
        raise InputError(f"expected a whole, readable volume, but series {number} has {found}", advice)
    if "Unable to determine spatial orientation" in run.out + run.errors:
        for volume in volumes:
            _forget_orientation(volume.path)
    return _without_reference_slices(number, _anatomical(number, volumes))


def _forget_orientation(path: Path) -> None:
    """dcm2niix guesses one, and writes it as known."""
    with path.open("r+b") as file:
        header = Nifti1Header.from_fileobj(file)
        header["qform_code"] = header["sform_code"] = 0
        file.seek(0)
        file.write(header.binaryblock)


def _other_cause(run: Run, scratch: Path) -> str:
    if error := re.search(r"Error: (.*\S)", run.errors + run.out):
        return f"a fault that dcm2niix calls {error[1].replace(str(scratch), '')[:200]!r}"
    return "a file that is cut off or damaged"


def _anatomical(number: int, volumes: list[Volume]) -> list[Volume]:
    """The magnitudes or, failing those, the real parts, which a phase-sensitive inversion recovery saves."""
    for part in ("magnitude", "real"):
        if found := [volume for volume in volumes if volume.part == part]:
            return found
    raise InputError(
        f"expected a magnitude image, but series {number} holds only {volumes[0].part} images",
        "choose another",
        parameter="series",
    )


def _without_reference_slices(number: int, volumes: list[Volume]) -> list[Volume]:
    """Scanners add pictures of where a stack was planned, in another plane or size, to the stack's series."""
    depths = [min((*load_image(volume.path).shape, 1)[:3]) for volume in volumes]
    strays = [depth <= _MAX_REFERENCE_SLICES and 4 * depth <= max(depths) for depth in depths]
    if count := sum(depth for depth, is_stray in zip(depths, strays, strict=True) if is_stray):
        logging.getLogger("softvox").warning(
            f"Left out {count} image{'s' * (count > 1)} of series {number}, "
            f"such as a planning slice, that did not stack with the other {max(depths)}."
        )
    return [volume for volume, is_stray in zip(volumes, strays, strict=True) if not is_stray]
