"""Which scans of a participant belong together: a T1 and its FLAIR, and the best of each visit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from softvox.io.bids.covariates import Covariates
from softvox.io.bids.dataset import BidsScan, entities_of
from softvox.io.bids.derivatives import Record
from softvox.io.bids.marks import BAD, GOOD
from softvox.io.bids.protocol import is_enhanced

_CONTRAST_ORDER = ("t1", "t2", "flair", "pd")
_FIRST_VISIT = re.compile(r"ses-(pre|before|base|bl$|screen|initial)", re.IGNORECASE)


class Pair(NamedTuple):
    earlier: BidsScan
    later: BidsScan
    years: float | None


def _by_visit(scans: Iterable[BidsScan]) -> dict[tuple[str, str | None], list[BidsScan]]:
    visits = defaultdict(list)
    for scan in scans:
        visits[scan.subject, scan.session].append(scan)
    return visits


def _in_counting_order(text: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", text.lower())]


def flairs_of(scans: Iterable[BidsScan]) -> dict[BidsScan, BidsScan]:
    """Each T1's FLAIR: the session's one whose name is most like its own, or the last of those."""

    def fit(t1: BidsScan, flair: BidsScan) -> tuple[int, list[str]]:
        own, other = (entities_of(Path(each.name).name).items() for each in (t1, flair))
        return len(own & other), _in_counting_order(flair.name)

    return {
        t1: max((fit(t1, flair), flair.name, flair) for flair in flairs)[-1]
        for visit in _by_visit(scans).values()
        if (flairs := [scan for scan in visit if scan.contrast == "flair"])
        for t1 in visit
        if t1.contrast == "t1"
    }


@dataclass(frozen=True)
class Visits:
    """A scan that failed, or that a reviewer marked as bad, stands for no visit."""

    records: Mapping[BidsScan, Record]
    marks: Mapping[str, str]

    def _usable(self) -> dict[tuple[str, str | None], list[BidsScan]]:
        def is_usable(scan: BidsScan, record: Record) -> bool:
            mark = self.marks.get(scan.name)
            return record.status == "done" and mark != BAD and (record.verdict != "fail" or mark == GOOD)

        return _by_visit(scan for scan, record in self.records.items() if is_usable(scan, record))

    def _flaws(self, scan: BidsScan) -> tuple[float, ...]:
        record = self.records[scan]
        is_sound = record.verdict == "pass" or self.marks.get(scan.name) == GOOD
        return (
            _CONTRAST_ORDER.index(scan.contrast),
            record.is_partial,
            not is_sound,
            is_enhanced(scan),
            record.error,
        )

    def best(self) -> list[BidsScan]:
        return [min(scans, key=self._flaws) for scans in self._usable().values()]

    def _cost(self, scans: tuple[BidsScan, BidsScan]) -> tuple[float, ...]:
        contrast, *flaws = (a + b for a, b in zip(*map(self._flaws, scans), strict=True))
        protocols = {
            (
                self.records[scan].has_skull,
                is_enhanced(scan),
                *(round(side, 1) for side in self.records[scan].voxel),
            )
            for scan in scans
        }
        return contrast, *flaws[:2], len(protocols), *flaws[2:]

    def pairs(self, covariates: Covariates) -> Iterator[Pair]:
        """Each session with the one before it, by their best two scans of one kind."""
        subjects: dict[str, dict[str, list[BidsScan]]] = defaultdict(dict)
        for (subject, session), scans in self._usable().items():
            if session:
                subjects[subject][session] = scans
        for subject, visits in subjects.items():
            named = sorted(visits, key=lambda name: (not _FIRST_VISIT.match(name), _in_counting_order(name)))
            times = dict(zip(named, covariates.times(subject, named) or (), strict=False))
            for earlier, later in pairwise(sorted(named, key=times.__getitem__) if times else named):
                if alike := [
                    (a, b) for a, b in product(visits[earlier], visits[later]) if a.suffix == b.suffix
                ]:
                    yield Pair(*min(alike, key=self._cost), times[later] - times[earlier] if times else None)
