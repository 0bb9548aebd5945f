"""One set of a study's results, a scan's or a change's, and whether it needs work."""

from dataclasses import dataclass, replace
from pathlib import Path

from softvox.errors import InputError, as_flag
from softvox.io.bids.derivatives import ChangeResults, ScanResults
from softvox.io.bids.record import Provenance, Record


def failure(cause: object, status: str = "failed") -> Record:
    """Causes are stored with the study and shown on its page, so they name options as the command does."""
    text = cause.worded(as_flag) if isinstance(cause, InputError) else str(cause)
    return Record(status, " ".join(text.split()))


@dataclass(frozen=True)
class Task:
    results: ScanResults
    inputs: dict[str, Path]  # by their roles
    provenance: Provenance  # what the results should have, less the inputs' stamps and digests
    force: bool
    keep_failed: bool

    @property
    def is_change(self) -> bool:
        return isinstance(self.results, ChangeResults)

    def _earlier_record(self) -> Record | None:
        """The record of a run with these options and kinds of input, if every file that it wrote is there."""
        if not (record := self.results.read_record()):
            return None
        made, wanted = record.provenance, self.provenance
        if (made.options, made.extras, made.atlas, made.stamps.keys()) != (
            wanted.options,
            wanted.extras,
            wanted.atlas,
            self.inputs.keys(),
        ):
            return None
        return record if self.results.are_there(record) else None

    def standing_record(self) -> Record | None:
        """The earlier record, if running again could only repeat it. Reads no image."""
        record = self._earlier_record()
        stands = (
            record
            and replace(record.provenance, stamps={}, digests={}) == self.provenance
            and not (self.force and record.edited)
            and not (self.keep_failed and record.has_withheld)
            and all(record.provenance.looks_unchanged(role, path) for role, path in self.inputs.items())
            and not self.results.touched(record)
        )
        return record if stands else None

    def confirmed_record(self, stamps: dict[str, list[int]]) -> Record | None:
        """The earlier record with these fresh stamps, if it is of inputs with the same content."""
        record = self._earlier_record()
        if not record or record.status != "done" or (self.keep_failed and record.has_withheld):
            return None
        made = record.provenance
        if not all(made.is_unchanged(role, path) for role, path in self.inputs.items()):
            return None
        edited = self.results.edited(record)
        if edited and self.force:
            return None
        provenance = replace(self.provenance, stamps=made.stamps | stamps, digests=made.digests)
        return replace(record, edited=edited, provenance=provenance)
