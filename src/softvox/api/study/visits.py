"""The one place that picks scans: a T1's FLAIR, the best of each visit, and the two of a change."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from softvox.api.study.session_labels import in_counting_order
from softvox.api.study.timeline import Timeline
from softvox.io.bids.dataset import BidsScan, entities_of
from softvox.io.bids.derivatives import Record
from softvox.io.bids.marks import BAD, GOOD
from softvox.io.bids.protocol import Protocols

_CONTRAST_ORDER = ("t1", "t2", "flair", "pd")


class Pair(NamedTuple):
    earlier: BidsScan
    later: BidsScan
    years: float | None
    doubt: str  # of their order or interval
    cause: str = ""  # why the two visits cannot be compared; the scans then only stand for them


@dataclass(frozen=True)
class Visits:
    """A scan that failed, or that a reviewer marked as bad, is never picked."""

    scans: Sequence[BidsScan]
    marks: Mapping[str, str]
    protocols: Protocols
    records: Mapping[BidsScan, Record] = field(default_factory=dict)  # of those that were asked for

    @cached_property
    def _by_visit(self) -> dict[tuple[str, str | None], list[BidsScan]]:
        visits = defaultdict(list)
        for scan in self.scans:
            visits[scan.subject, scan.session].append(scan)
        return visits

    def flairs(self, t1: BidsScan) -> list[BidsScan]:
        """Its session's, in the order to try them: only with the T1 does it show whether one fits."""

        def fit(flair: BidsScan) -> tuple[bool, int, list[str]]:
            own, other = (entities_of(Path(each.name).name).items() for each in (t1, flair))
            return self.marks.get(flair.name) == GOOD, len(own & other), in_counting_order(flair.name)

        visit = self._by_visit[t1.subject, t1.session] if t1.contrast == "t1" else []
        flairs = (scan for scan in visit if scan.contrast == "flair" and self.marks.get(scan.name) != BAD)
        return sorted(flairs, key=fit, reverse=True)

    def _objection(self, scan: BidsScan) -> str | None:
        record, mark = self.records[scan], self.marks.get(scan.name)
        if mark == BAD:
            return "is marked bad"
        if record.verdict == "fail" and not (record.status == "done" and mark == GOOD):
            return "fails its check"
        return None if record.status == "done" else f"has no results ({record.cause})"

    def _asked(self, subject: str, session: str | None) -> list[BidsScan]:
        return [scan for scan in self._by_visit[subject, session] if scan in self.records]

    def _usable(self, subject: str, session: str | None) -> list[BidsScan]:
        return [scan for scan in self._asked(subject, session) if not self._objection(scan)]

    def _flaws(self, scan: BidsScan) -> tuple[float, ...]:
        record = self.records[scan]
        is_sound = record.verdict == "pass" or self.marks.get(scan.name) == GOOD
        return (
            _CONTRAST_ORDER.index(scan.contrast),
            record.is_partial,
            not is_sound,
            self.protocols.is_enhanced(scan),
            record.error,
        )

    def best(self) -> list[BidsScan]:
        return [min(scans, key=self._flaws) for visit in self._by_visit if (scans := self._usable(*visit))]

    def _cost(self, scans: tuple[BidsScan, BidsScan]) -> tuple[float, ...]:
        contrast, *flaws = (a + b for a, b in zip(*map(self._flaws, scans), strict=True))
        protocols = {self.protocols.of(scan, self.records[scan]) for scan in scans}
        return contrast, *flaws[:2], len(protocols), *flaws[2:]

    def _uncompared(self, subject: str, earlier: str, later: str) -> tuple[BidsScan, BidsScan, str]:
        """A scan to stand for each visit, and why no two of them can be compared."""
        visits = {session: self._asked(subject, session) for session in (earlier, later)}
        causes = [
            f"{Path(scan.name).name} {objection}"
            for scans in visits.values()
            for scan in scans
            if (objection := self._objection(scan))
        ]
        suffixes = [sorted({scan.suffix for scan in self._usable(subject, session)}) for session in visits]
        if all(suffixes):
            first, second = map(" and ".join, suffixes)
            causes.insert(0, f"{earlier} has only {first} to compare, and {later} only {second}")
        one, other = (
            min(self._usable(subject, session) or scans, key=self._flaws) for session, scans in visits.items()
        )
        return one, other, "; ".join(causes)

    def pairs(self, timelines: Mapping[str, Timeline]) -> Iterator[Pair]:
        """Each session but the first, with the last one before it that has a usable scan of its kind."""
        for subject, timeline in timelines.items():
            sessions = [session for session in timeline.order if self._asked(subject, session)]
            for place, later in enumerate(sessions[1:], 1):
                for earlier in reversed(sessions[:place]):
                    scans = product(self._usable(subject, earlier), self._usable(subject, later))
                    if alike := [(a, b) for a, b in scans if a.suffix == b.suffix]:
                        (one, other), cause = min(alike, key=self._cost), ""
                        break
                else:
                    earlier = sessions[place - 1]
                    one, other, cause = self._uncompared(subject, earlier, later)
                yield Pair(one, other, timeline.years(earlier, later), timeline.doubt(earlier, later), cause)
