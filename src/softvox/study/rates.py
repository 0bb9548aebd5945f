"""Each participant's rate of change a year, over three or more visits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from softvox.change.rate import Interval, Rate, fit_rate
from softvox.study.entries import ChangeEntry

RATED = ("brain", "ventricles", "hippocampus")
_FEWEST_CHANGES = 2


def _objection(change: ChangeEntry) -> str:
    if change.record.verdict == "fail":
        return "fails its check"
    if change.record.status != "done":
        return f"has the status {change.record.status}"
    return "" if change.pair.years else "has no known interval"


def _named(change: ChangeEntry) -> str:
    return f"The change from {change.pair.earlier.session} to {change.pair.later.session}"


@dataclass(frozen=True)
class RateEntry:
    changes: Sequence[ChangeEntry]  # all of one participant's, in order

    @cached_property
    def used(self) -> list[ChangeEntry]:
        usable = [change for change in self.changes if not _objection(change)]
        return usable if len(usable) >= _FEWEST_CHANGES else []

    @property
    def cells(self) -> dict[str, str]:
        """The dataset's, as at the last visit."""
        return (self.used or self.changes)[-1].later.cells

    @property
    def visits(self) -> int:
        return len({scan.session for change in self.used for scan in change.pair[:2]})

    @property
    def years(self) -> float | None:
        return sum(change.pair.years or 0 for change in self.used) or None

    @property
    def verdict(self) -> str:
        verdicts = {change.record.verdict for change in self.used}
        return "check" if "check" in verdicts else "pass" if verdicts else ""

    @property
    def notes(self) -> str:
        return " ".join(
            f"{_named(change)} is left out: it {objection}."
            if objection
            else f"{_named(change)} needs a check."
            for change in self.changes
            if (objection := _objection(change)) or change.record.verdict != "pass"
        )

    @cached_property
    def rates(self) -> dict[str, Rate]:
        intervals = defaultdict(list)
        for change in self.used:
            earlier, later, years = change.pair[:3]
            for name in RATED:
                percent, uncertainty = change.percent(name), change.uncertainty(name)
                if years and uncertainty and percent is not None:
                    intervals[name].append(Interval(earlier.name, later.name, years, percent, uncertainty))
        return {name: fit_rate(own) for name, own in intervals.items() if len(own) >= _FEWEST_CHANGES}


def rates_of(changes: Iterable[ChangeEntry]) -> list[RateEntry]:
    by_subject = defaultdict(list)
    for change in changes:
        by_subject[change.pair.later.subject].append(change)
    return [RateEntry(own) for own in by_subject.values() if len(own) >= _FEWEST_CHANGES]
