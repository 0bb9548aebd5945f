"""The one place that picks scans: a T1's FLAIR, the best of each visit, and the two of a change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from softvox.io.bids.dataset import BidsScan, entities_of
from softvox.io.bids.marks import BAD, GOOD
from softvox.io.bids.protocol import Protocols
from softvox.io.bids.record import Record
from softvox.study.session_labels import in_counting_order
from softvox.study.timeline import Timeline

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

    def of_visit(self, scan: BidsScan) -> list[BidsScan]:
        return self._by_visit[scan.subject, scan.session]

    def flairs(self, t1: BidsScan) -> list[BidsScan]:
        """Its session's, in the order to try them: only with the T1 does it show whether one fits."""

        def fit(flair: BidsScan) -> tuple[bool, int, list[str]]:
            own, other = (entities_of(Path(each.name).name).items() for each in (t1, flair))
            return self.marks.get(flair.name) == GOOD, len(own & other), in_counting_order(flair.name)

        visit = self.of_visit(t1) if t1.contrast == "t1" else []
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
            record.measurements.is_partial,
            not is_sound,
            self.protocols.is_enhanced(scan),
            record.measurements.error,
        )

    def best(self) -> list[BidsScan]:
        def rank(scan: BidsScan) -> tuple[float, ...]:
            """Large voxels earn a thickness a check, which a scan too coarse for any is spared."""
            flaws, thickness = self._flaws(scan), self.records[scan].measurements.cortex.thickness_mm
            return *flaws[:2], not any(thickness), *flaws[2:]

        return [min(scans, key=rank) for visit in self._by_visit if (scans := self._usable(*visit))]

    def stands_in(self, scan: BidsScan) -> str:
        """Why it would stand for its visit, if only because no scan of a better contrast is usable."""
        rank = _CONTRAST_ORDER.index(scan.contrast)
        better = {
            Path(other.name).name: self._objection(other)
            for other in self._asked(scan.subject, scan.session)
            if _CONTRAST_ORDER.index(other.contrast) < rank
        }
        if not better or not all(better.values()):
            return ""
        return (
            f"A {scan.suffix} stands in, as {' and '.join(f'{name} {why}' for name, why in better.items())}."
        )

    def _cost(self, scans: tuple[BidsScan, BidsScan]) -> tuple[float, ...]:
        contrast, *flaws = (a + b for a, b in zip(*map(self._flaws, scans), strict=True))
        protocols = {self.protocols.of(scan, self.records[scan].measurements) for scan in scans}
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

    def _before(self, timeline: Timeline, session: str) -> list[str]:
        """The earlier sessions that were asked for, the latest first."""
        earlier = timeline.order[: timeline.order.index(session)]
        return [each for each in reversed(earlier) if self._asked(timeline.subject, each)]

    def comparable(self, timeline: Timeline, session: str) -> list[BidsScan]:
        """The scans that a pair of this session, or of a later one, can take from the sessions so far."""
        latest: dict[str, str | None] = {}
        before = [
            scan for each in self._before(timeline, session) for scan in self._usable(timeline.subject, each)
        ]
        before = [scan for scan in before if latest.setdefault(scan.suffix, scan.session) == scan.session]
        return before + self._usable(timeline.subject, session)

    def pair(self, timeline: Timeline, later: str) -> Pair | None:
        """That session, unless it is the first, with the last one that has a usable scan of its kind."""
        subject, before = timeline.subject, self._before(timeline, later)
        if not (before and self._asked(subject, later)):
            return None
        for earlier in before:
            scans = product(self._usable(subject, earlier), self._usable(subject, later))
            if alike := [(a, b) for a, b in scans if a.suffix == b.suffix]:
                (one, other), cause = min(alike, key=self._cost), ""
                break
        else:
            earlier = before[0]
            one, other, cause = self._uncompared(subject, earlier, later)
        return Pair(one, other, timeline.years(earlier, later), timeline.doubt(earlier, later), cause)

    def pairs(self, timelines: Iterable[Timeline]) -> Iterator[Pair]:
        return filter(
            None, (self.pair(timeline, later) for timeline in timelines for later in timeline.order)
        )
