"""When a participant's visits were: their order, the years between them, and the age at each."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import permutations

from softvox.io.bids.covariates import Covariates, Stated, sessions_of
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.rows import Cells
from softvox.io.bids.times import DAY, Span
from softvox.study.session_labels import is_before, likely_order

Clock = dict[str, Stated]  # one kind of cell, by session
_ONE_DAY = 0.99 * DAY  # less rounding


def _spans(clock: Clock, *sessions: str) -> list[Span]:
    """Empty unless the clock has them all."""
    spans = [span for session in sessions if session in clock and (span := clock[session].span)]
    return spans if len(spans) == len(sessions) else []


def _is_before(clock: Clock, session: str, other: str) -> bool:
    if not (spans := _spans(clock, session, other)):
        return False
    # Anonymizers set every date to one day and keep its hour, which then must not overrule the labels.
    return spans[1].low - spans[0].high > (_ONE_DAY if is_before(other, session) else 0)


def _elapsed(clocks: Iterable[Clock], start: str, end: str) -> float | None:
    for clock in clocks:
        if (spans := _spans(clock, start, end)) and all(span.is_exact for span in spans):
            return spans[1].low - spans[0].low
    return None


def _fault(stated: Stated, is_date: bool) -> str:
    if stated.cell and not stated.span:
        return f'{stated.place}, "{stated.cell}", is no {"date" if is_date else "age"}'
    if is_date and stated.span and not stated.span.is_exact:
        return f'{stated.place}, "{stated.cell}", can be read as more than one date'
    return ""


class Timeline:
    """Dates count before ages, and ages before labels. What none of them states is unknown."""

    def __init__(self, covariates: Covariates, subject: str, sessions: Sequence[str]) -> None:
        self.subject, self._sessions = subject, sessions
        self._first_age = covariates.ages.get((subject, ""))
        # A session with no anatomical scan may be the first, whose age participants.tsv gives.
        known = dict.fromkeys([*sessions, *covariates.listed.get(subject, ())])
        self._clocks = [
            {session: cells[subject, session] for session in known if session and (subject, session) in cells}
            for cells in (covariates.session_dates, covariates.scan_dates, covariates.ages)
        ]
        self._dates, self._ages = self._clocks[:2], self._clocks[2]

    def _is_stated_before(self, session: str, other: str) -> bool:
        for clock in self._clocks:
            if _is_before(clock, session, other) or _is_before(clock, other, session):
                return _is_before(clock, session, other)
        return False

    @cached_property
    def order(self) -> list[str]:
        waiting, ordered = sorted(filter(None, self._sessions), key=likely_order), []
        while waiting:
            free = (each for each in waiting if not any(self._is_stated_before(one, each) for one in waiting))
            ordered.append(next(free, waiting[0]))
            waiting.remove(ordered[-1])
        return ordered

    @cached_property
    def _labels_hold(self) -> bool:
        """Labels that the dates contradict once are no guide to the undated visits."""
        return not any(
            is_before(one, other) and self._is_stated_before(other, one)
            for one, other in permutations(self.order, 2)
        )

    def _is_known_before(self, earlier: str, later: str) -> bool:
        return self._is_stated_before(earlier, later) or (self._labels_hold and is_before(earlier, later))

    def years(self, earlier: str, later: str) -> float | None:
        if any(_is_before(clock, later, earlier) for clock in self._clocks):
            return None
        intervals = (_elapsed([clock], earlier, later) for clock in self._clocks)
        return next((years for years in intervals if years and years > _ONE_DAY), None)

    def doubt(self, earlier: str, later: str) -> str:
        """Why the two may be the other way round, or their interval unknown, naming the cells; or nothing."""
        cells = [
            (clock[session], clock is not self._ages)
            for clock in self._clocks
            for session in (earlier, later)
            if session in clock
        ]
        is_dated = bool(_elapsed(self._dates, earlier, later))
        faults = [] if is_dated else list(filter(None, (_fault(*each) for each in cells)))
        against = [clock[later] for clock in self._clocks if _is_before(clock, later, earlier)]
        if self._is_known_before(earlier, later) and not against:
            return f"The time from {earlier} to {later} is in doubt: {'; '.join(faults)}." if faults else ""
        faults += [f'{stated.place}, "{stated.cell}", puts it first' for stated in against]
        faults += [f"{stated.place} is n/a" for stated, _ in cells if not stated.cell]
        return (
            f"That {earlier} came before {later} is only a guess, so a loss may read as growth: "
            f"{'; '.join(faults) or 'no date, age or label tells their order'}. Give each its acq_time, as "
            f"YYYY-MM-DD, in {self.subject}/{self.subject}_sessions.tsv."
        )

    @cached_property
    def _first(self) -> str | None:
        """The session at which the participant had the age in participants.tsv, if it is known."""
        if not self.order or len(self._sessions) > len(self.order):
            return self._sessions[0] if len(self._sessions) == 1 else None
        first = self.order[0]
        if not all(self._is_known_before(first, other) for other in self.order[1:]):
            return None
        for session in self._dates[0]:
            first = session if self._is_stated_before(session, first) else first
        return first

    def _stated_age(self, session: str) -> Stated | None:
        own = self._ages.get(session)
        if (own and own.cell) or session != self._first:
            return own
        return self._first_age

    def age(self, session: str) -> Span | None:
        """Its own, or another visit's with the time between their dates."""
        if (own := self._stated_age(session)) and own.span:
            return own.span
        for other in [*self._ages, *filter(None, [self._first])]:
            stated, elapsed = self._stated_age(other), _elapsed(self._dates, other, session)
            if stated and stated.span and elapsed is not None:
                return stated.span.plus(elapsed)
        return None

    def cells(self, covariates: Covariates, session: str) -> Cells:
        """The dataset's columns, with the age at this visit in its column's unit."""
        cells, own, age = (
            covariates.of(self.subject, session),
            self._stated_age(session),
            self.age(session),
        )
        for column in covariates.age_columns:
            unit = covariates.unit(column)
            if own and own.cell and own.unit == unit and (own.span or not age):
                cells[column] = own.cell
            else:
                cells[column] = age.worded(unit) if age and unit else ""
        return cells


def timelines_of(covariates: Covariates, scans: Iterable[BidsScan]) -> dict[str, Timeline]:
    return {subject: Timeline(covariates, subject, own) for subject, own in sessions_of(scans).items()}
