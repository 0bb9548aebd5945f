"""A `_status.json`: how a scan or a change fared, what it was made from, and what was measured."""

import json
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from softvox.io.bids.stamps import is_dropped, stamp
from softvox.io.json_files import json_bytes
from softvox.io.outputs import digest

_FORMAT = 2
WITHOUT_IMAGES = "without_images"


@dataclass(frozen=True)
class Provenance:
    """Inputs go by their roles: "scan", "mask", "flair" and so on, and for a change also "earlier"."""

    options: dict[str, str] = field(
        default_factory=dict
    )  # "version", "weights", any "doubt" or `WITHOUT_IMAGES`
    extras: list[str] = field(default_factory=list)  # the flags of `segment_tissue` that added results
    dataset: str = ""  # its `dataset_identity`
    masks: str = ""  # the folder that the mask came from, relative to the output if it can be
    partners: dict[str, str] = field(default_factory=dict)  # the dataset's other inputs
    stamps: dict[str, list[int]] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    atlas: list[str] = field(default_factory=list)  # the copies of the user's two files, within the output

    def looks_unchanged(self, role: str, path: Path) -> bool:
        """Whether that input is as it was, so far as can be seen without reading it."""
        with suppress(OSError, KeyError):
            return is_dropped(path, self.stamps[role][0]) or stamp(path) == self.stamps[role]
        return False

    def is_unchanged(self, role: str, path: Path) -> bool:
        with suppress(OSError, KeyError):
            return self.looks_unchanged(role, path) or digest(path) == self.digests[role]
        return False


@dataclass(frozen=True)
class Parcels:
    """One atlas's table, by its columns. The last two names are the sides', "ctx-lh" and "ctx-rh"."""

    names: list[str] = field(default_factory=list)
    thickness_mm: list[float | None] = field(default_factory=list)
    area_mm2: list[float | None] = field(default_factory=list)
    volume_ml: list[float | None] = field(default_factory=list)
    notes: str = ""  # why any are None, or why there are no parcels

    def __post_init__(self) -> None:
        self.names[:] = map(sys.intern, self.names)  # or a large study's would take hundreds of megabytes


@dataclass(frozen=True)
class Measurements:
    """All that the group level takes from a result. A new field needs only a default."""

    volumes: dict[str, float] = field(default_factory=dict)
    regions: dict[str, float] = field(default_factory=dict)
    coverage: dict[str, float] = field(default_factory=dict)  # of the regions that are not wholly in view
    lesions: dict[str, int] = field(default_factory=dict)  # counts, where a FLAIR gives them
    flair_role: str = "flair"  # of the partner that gave them, if one did
    changes: dict[str, list[float]] = field(default_factory=dict)  # the rows of a change's table
    is_part_withheld: bool = False  # a change's atrophy or its lesions, since only the other stands
    lesion_verdict: str = ""  # of a change's new lesions
    lesion_reasons: list[str] = field(default_factory=list)
    quality: dict[str, float] = field(default_factory=dict)
    error: float = 0.0  # expected in gray matter
    voxel: list[float] = field(default_factory=list)
    has_skull: bool = False
    mask_source: str = ""
    is_partial: bool = False
    cortex: Parcels = field(default_factory=Parcels)  # Desikan-Killiany's
    atlas: Parcels = field(default_factory=Parcels)  # the user's


@dataclass(frozen=True)
class Record:
    """`status` is "done", "refused" (the same input would be again) or "failed" (worth another try).

    It is "blocked" where earlier results can be neither used nor replaced. Their record then stays.
    """

    status: str
    cause: str = ""
    verdict: str = ""
    reasons: list[str] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)  # of the results as written, by their endings
    edited: list[str] = field(default_factory=list)  # the endings of those that have changed since
    provenance: Provenance = field(default_factory=Provenance)
    measurements: Measurements = field(default_factory=Measurements)

    @property
    def flair(self) -> str | None:
        """The FLAIR that a T1 was segmented with."""
        found = self.measurements
        return self.provenance.partners.get(found.flair_role) if found.lesions else None

    @property
    def has_withheld(self) -> bool:
        """Whether a verdict cost it any of its results."""
        return (self.verdict == "fail" and self.status == "refused") or self.measurements.is_part_withheld

    def to_bytes(self) -> bytes:
        return json_bytes({"format": _FORMAT, "record": asdict(self)})


def _from_format_1(flat: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 and 0.2.0 kept every field at one level."""
    flat["extras"] = ["template"] if flat.pop("template", False) else []
    flat["reasons"] = flat.pop("warnings", [])
    for name, part in (("provenance", Provenance), ("measurements", Measurements)):
        flat[name] = {each.name: flat.pop(each.name) for each in fields(part) if each.name in flat}
    return flat


def read_record(path: Path) -> Record | None:
    """None if it is missing, damaged or of a later format."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        content = json.loads(path.read_bytes())
        if content["format"] in (1, _FORMAT):
            found = _from_format_1(content["record"]) if content["format"] == 1 else content["record"]
            provenance, measurements = found.pop("provenance"), found.pop("measurements")
            measurements |= {name: Parcels(**measurements.get(name, {})) for name in ("cortex", "atlas")}
            return Record(
                **found, provenance=Provenance(**provenance), measurements=Measurements(**measurements)
            )
    return None
