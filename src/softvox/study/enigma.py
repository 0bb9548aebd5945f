"""The three tables of ENIGMA's FreeSurfer protocols, with its names, its order and its units."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from softvox.io.delimited import delimited_bytes
from softvox.study.entries import SIDES, Entry

FOLDER = "group_enigma"
_STRUCTURES = {
    "LatVent": "Lateral-Ventricle",
    "thal": "Thalamus",
    "caud": "Caudate",
    "put": "Putamen",
    "pal": "Pallidum",
    "hippo": "Hippocampus",
    "amyg": "Amygdala",
    "accumb": "Accumbens-area",
}


def _table(columns: Sequence[str], rows: Iterable[tuple[Entry, Sequence[float | None]]]) -> bytes:
    """Its scripts refuse an identifier that is repeated, and a cell that is empty."""
    cells = (
        [
            "_".join(filter(None, [entry.scan.subject, entry.scan.session])),
            *("NA" if value is None else value for value in (*values, _cubic_mm(entry, "ICV"))),
        ]
        for entry, values in rows
    )
    return delimited_bytes(["SubjID", *columns, "ICV"], cells)


def _cubic_mm(entry: Entry, name: str) -> float | None:
    return round(1000 * entry.milliliters[name], 1) if name in entry.milliliters else None


def _subcortical_table(visits: Sequence[Entry]) -> bytes:
    regions = {
        side[0] + short: f"{side}-{name}" for short, name in _STRUCTURES.items() for side in ("Left", "Right")
    }
    return _table(
        list(regions), ((entry, [_cubic_mm(entry, name) for name in regions.values()]) for entry in visits)
    )


def _cortical_tables(visits: Sequence[Entry]) -> list[bytes]:
    """Of thickness, and of area."""
    from softvox.cortex.fsaverage import average  # with kernels that a study with no cortex never needs

    atlas = average("left").desikan_killiany
    names = [atlas.names[number] for number in sorted(set(atlas.labels.tolist()) - {0})]
    parcels = {
        f"{letter}_{name}": f"{side}-{name}"
        for letter, side in zip("LR", SIDES, strict=True)
        for name in names
    }

    def row(entry: Entry, is_area: bool) -> list[float | None]:
        found = entry.record.measurements.cortex
        thickness, area = (
            dict(zip(found.names, each, strict=True)) for each in (found.thickness_mm, found.area_mm2)
        )
        own = area if is_area else thickness
        return [*map(own.get, parcels.values()), *map(thickness.get, SIDES), *map(area.get, SIDES)]

    return [
        _table(
            [*(f"{name}_{ending}" for name in parcels), "LThickness", "RThickness", "LSurfArea", "RSurfArea"],
            ((entry, row(entry, ending == "surfavg")) for entry in visits),
        )
        for ending in ("thickavg", "surfavg")
    ]


def table_files(output: Path, visits: Sequence[Entry], *, has_cortex: bool) -> dict[Path, bytes]:
    """Those of the cortex are left out where there is none, unless that would leave earlier ones standing."""
    files = {output / FOLDER / "LandRvolumes.csv": _subcortical_table(visits)}
    cortical = [output / FOLDER / f"CorticalMeasuresENIGMA_{kind}.csv" for kind in ("ThickAvg", "SurfAvg")]
    if has_cortex or any(map(Path.exists, cortical)):
        files |= zip(cortical, _cortical_tables(visits), strict=True)
    return files
