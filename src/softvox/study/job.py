"""One participant's tasks, visit by visit. A job holds only paths and words, so it can run anywhere."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from softvox.errors import InputError
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import ChangeResults, ScanResults
from softvox.io.bids.record import Record
from softvox.study.opening import name_clashes
from softvox.study.plan import Plan
from softvox.study.task import Task, failure
from softvox.study.timeline import Timeline
from softvox.study.visits import Pair, Visits


class Outcome(NamedTuple):
    record: Record
    is_new: bool = True


# What comes back for a job: all of its outcomes so far, or why there are none.
Answer: TypeAlias = dict[ScanResults, Outcome] | str


@dataclass(eq=False)
class Job:
    plan: Plan
    scans: list[BidsScan]  # those that were asked for
    visits: Visits  # of all of the participant's scans
    timeline: Timeline
    outcomes: dict[ScanResults, Outcome] = field(default_factory=dict)
    is_stepwise: bool = False  # a worker does only one task, so that a lost job is a known task

    def waiting(self) -> Iterator[Task]:
        """The tasks that need a worker. Each decides the later ones, so `settle` it before the next."""
        study, clashes = self.plan.study, name_clashes(self.scans)
        for session in (None, *self.timeline.order):
            for scan in (scan for scan in self.scans if scan.session == session):
                if scan in clashes and study.results(scan) not in self.outcomes:
                    self.settle(study.results(scan), Outcome(clashes[scan]))
                make = partial(self.plan.scan_task, scan, self.visits.flairs(scan))
                yield from self._unless_standing(study.results(scan), make)
            visits = self._visits_so_far()
            if session and (pair := visits.pair(self.timeline, session)) and not pair.cause:
                make = partial(self.plan.change_task, pair, visits.records)
                yield from self._unless_standing(ChangeResults(study.output, pair.later), make)

    def _unless_standing(self, results: ScanResults, make: Callable[[], Task]) -> Iterator[Task]:
        if results in self.outcomes:
            return
        try:
            task = make()
        except (InputError, OSError) as error:
            return self.settle(results, Outcome(failure(error)))
        with suppress(OSError):  # its worker will meet the same fault, and name it
            if record := task.standing_record():
                self.outcomes[results] = Outcome(record, is_new=False)
                return
        yield task

    def _visits_so_far(self) -> Visits:
        outcomes = {scan: self.outcomes.get(self.plan.study.results(scan)) for scan in self.scans}
        return replace(self.visits, records={scan: each.record for scan, each in outcomes.items() if each})

    def settle(self, results: ScanResults, outcome: Outcome) -> None:
        """Note how a task ended. A success has its record already; a failure gets one here."""
        record, study = outcome.record, self.plan.study
        if record.status != "done":
            made, earlier = record.provenance, (results.read_record() or Record("")).provenance
            # With its extras forgotten, the next run would drop their files.
            extras, atlas = sorted({*made.extras, *earlier.extras}), made.atlas or earlier.atlas
            record = replace(
                record,
                cause=study.without_places(record.cause, self.plan.masks),
                provenance=replace(made, dataset=study.identity, extras=extras, atlas=atlas),
            )
            if record.status != "blocked":
                with suppress(OSError):  # the cause may be this very folder; it is still reported
                    results.write_record(record)
        self.outcomes[results] = outcome._replace(record=record)

    def take(self, answer: Answer) -> None:
        """After a loss the job goes on step by step, so that what kills a worker costs only its own task."""
        if not isinstance(answer, str):
            self.outcomes = answer
        elif not self.is_stepwise:
            self.is_stepwise = True
        elif task := next(self.waiting(), None):
            self.settle(task.results, Outcome(failure(answer)))

    def still_needed(self, task: Task) -> set[Path]:
        """The images that this task or a later one may read. They are of two visits, as a rule."""
        visits, scan = self._visits_so_far(), task.results.scan
        wanted = [each for each in self.visits.of_visit(scan) if each.contrast == "flair"]
        if scan.session and len(self.timeline.order) > 1:
            wanted += visits.comparable(self.timeline, scan.session)
        flairs = [
            flair for each in wanted if each in visits.records and (flair := visits.records[each].flair)
        ]
        names = [*(each.name for each in wanted), *flairs]
        return {*task.inputs.values(), *(self.plan.study.dataset / name for name in names)}

    def pairs(self) -> list[Pair]:
        return list(self._visits_so_far().pairs([self.timeline]))

    def withdraw_changes(self) -> list[Path]:
        """Remove the changes that this run would not make. Returns their edited files, which stay."""
        records, pairs = self._visits_so_far().records, self.pairs()
        wanted = {pair.later for pair in pairs if not pair.cause}
        # While a scan waits for another try, or for its content, it is open which pairs there will be.
        is_open = any(record.status in ("failed", "blocked") for record in records.values())
        spared = {pair.later.session for pair in pairs if is_open}
        unwanted = [scan for scan in records if scan.session not in (None, *spared) and scan not in wanted]
        return [path for scan in unwanted for path in ChangeResults(self.plan.study.output, scan).withdraw()]
