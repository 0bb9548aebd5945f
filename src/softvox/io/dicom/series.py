"""Choosing one series, and one echo of it, from a DICOM folder, zip or file."""

import logging
import re
from pathlib import Path

from softvox.errors import InputError, Option
from softvox.io.dicom.converter import run_dcm2niix
from softvox.io.dicom.files import Inventory, as_folder, take_inventory
from softvox.io.dicom.volumes import Volume, by_echo, convert_volumes, described_volumes

_T2_ECHO_MS = 50  # PD and T1 echoes come well before this, and T2 and FLAIR echoes after


def convert_series(
    path: Path, scratch: Path, series: int | str | None = None, contrast: str | None = None
) -> tuple[Path, str]:
    """A NIfTI file in the empty folder `scratch`, and a name for it: `series-5` or `series-5_echo-2`."""
    number, echo = _parse(series)
    folder = as_folder(path, scratch)
    inventory = take_inventory(folder, scratch)
    if not inventory.series:
        if inventory.unplaced:
            found, advice = inventory.unplaced
            raise InputError(f"expected DICOM images that dcm2niix can read, but found {found}", advice)
        raise InputError("expected DICOM images, but found none", "give a series or a NIfTI file")
    if number is None and len(inventory.series) == 1 and not inventory.unplaced:
        (number,) = inventory.series
    if number is None or number not in inventory.series:
        wanted = "one series" if number is None else f"series {number}"
        raise _choice_needed(f"expected {wanted}, but found {_list_series(folder, scratch, inventory)}")
    echoes = by_echo(convert_volumes(number, inventory.series[number], scratch))
    echo = _choose_echo(number, echoes, echo, contrast)
    if len(echoes[echo]) > 1:
        raise InputError(
            f"expected one volume, but series {number} holds {len(echoes[echo])}", "give one as a NIfTI file"
        )
    return echoes[echo][0].path, f"series-{number}" + (f"_echo-{echo}" if len(echoes) > 1 else "")


def _parse(series: int | str | None) -> tuple[int | None, int | None]:
    if series is None:
        return None, None
    if not (parts := re.fullmatch(r"(\d{1,12})(?:\.(\d{1,4}))?", str(series).strip())):
        raise InputError(
            ("expected ", Option("series"), f" to be a number such as 5, or 5.2 for an echo, got {series!r}"),
            parameter="series",
        )
    return int(parts[1]), int(parts[2]) if parts[2] else None


def _choose_echo(number: int, echoes: dict[int, list[Volume]], echo: int | None, contrast: str | None) -> int:
    if echo is None and len(echoes) == 1:
        (echo,) = echoes
    elif echo is None and (echo := _echo_with_contrast(echoes, contrast)) is not None:
        logging.getLogger("softvox").info(f"Took echo {_name_echo(number, echo, echoes)} as the {contrast}.")
    if echo is None or echo not in echoes:
        wanted = "one echo" if echo is None else f"echo {echo}"
        found = ", ".join(_name_echo(number, each, echoes) for each in echoes)
        raise _choice_needed(f"expected {wanted} in series {number}, but found {found}")
    return echo


def _echo_with_contrast(echoes: dict[int, list[Volume]], contrast: str | None) -> int | None:
    """The last echo for a T2 or FLAIR and the first for a PD or T1, if the echo times bear that out."""
    times = {echo: volumes[0].echo_ms for echo, volumes in echoes.items()}
    first, *_, last = sorted(times, key=times.__getitem__)
    if not 0 < times[first] < times[last]:
        return None
    if contrast in ("t2", "flair") and times[last] >= _T2_ECHO_MS:
        return last
    if contrast in ("pd", "t1") and times[first if contrast == "pd" else last] < _T2_ECHO_MS:
        return first
    return None


def _name_echo(number: int, echo: int, echoes: dict[int, list[Volume]]) -> str:
    milliseconds = echoes[echo][0].echo_ms
    return f"{number}.{echo}" + (f" (TE {milliseconds:g} ms)" if milliseconds else "")


def _list_series(folder: Path, scratch: Path, inventory: Inventory) -> str:
    run_dcm2niix(folder, scratch / "list", "-b", "o")
    described, choices = described_volumes(scratch / "list"), []
    for number in sorted(inventory.series):
        volumes = [volume for volume in described if volume.sidecar.get("SeriesNumber") == number]
        description = volumes[0].sidecar.get("SeriesDescription", "") if volumes else ""
        echoes = by_echo(volumes)
        names = [_name_echo(number, echo, echoes) for echo in echoes] if len(echoes) > 1 else [str(number)]
        choices += [f"{name} {description!r}" for name in names]
    if inventory.unplaced:
        choices.append(f"and {inventory.unplaced.found}, which dcm2niix cannot read")
    return ", ".join(choices)


def _choice_needed(problem: str) -> InputError:
    return InputError(problem, ("choose one with ", Option("series")), parameter="series")
