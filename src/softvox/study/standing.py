"""Whether the results that lie in a study's output are still those of its scans."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from softvox.errors import InputError
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import ChangeResults, ScanResults
from softvox.io.bids.marks import BAD
from softvox.io.bids.masks import find_mask
from softvox.io.bids.record import Record
from softvox.study.opening import Study
from softvox.study.visits import Pair


def _mask_has_changed(study: Study, scan: BidsScan, record: Record, role: str = "mask") -> bool:
    with suppress(InputError, OSError):  # as with a dropped scan, results outlive their mask
        return bool(record.provenance.masks) and not record.provenance.is_unchanged(
            role, find_mask(study.output / record.provenance.masks, study.dataset, scan)
        )
    return False


def _out_of_date(cause: str) -> Record:
    return Record("out of date", f"{cause}; run the participant level")


def current_record(
    study: Study, results: ScanResults, marks: Mapping[str, str], earlier: BidsScan | None = None
) -> Record:
    """Of a scan's segmentation, or of its change since the `earlier` one."""
    scan, record = results.scan, results.read_record()
    if record is None:
        return Record("not run", "it has no results yet; run the participant level")
    if record.status != "failed":
        if not record.provenance.is_unchanged("scan", study.dataset / scan.name):
            return _out_of_date("the scan has changed since it was run")
        for role, name in (
            record.provenance.partners | ({"earlier": earlier.name} if earlier else {})
        ).items():
            if not record.provenance.is_unchanged(role, study.dataset / name):
                return _out_of_date(
                    f"its {'FLAIR' if 'flair' in role else 'earlier scan'} has changed since it was run"
                )
    if BAD in (
        marks.get(name or "") for name in (record.flair, record.provenance.partners.get("earlier_flair"))
    ):
        return _out_of_date("it was run with a FLAIR that is now marked bad")
    if _mask_has_changed(study, scan, record) or (
        earlier and _mask_has_changed(study, earlier, record, "earlier_mask")
    ):
        return _out_of_date("its mask has changed since it was run")
    if not results.are_there(record):
        return _out_of_date("some of its results are missing")
    if record.status != "done":
        cause = study.without_places(record.cause)
        return replace(record, status="failed", cause=cause)
    edits = [
        f"Its {ending} was edited, which these figures do not reflect." for ending in results.edited(record)
    ]
    return replace(record, reasons=[*record.reasons, *edits])


def current_change(study: Study, pair: Pair, marks: Mapping[str, str]) -> Record:
    """With today's doubt of the visits' order, since the dates may have been edited after the run."""
    if pair.cause:
        return Record("not compared", pair.cause)
    record = current_record(study, ChangeResults(study.output, pair.later), marks, pair.earlier)
    own = [reason for reason in record.reasons if reason != record.provenance.options.get("doubt")]
    verdict = record.verdict
    if verdict != "fail" and verdict and pair.doubt != record.provenance.options.get("doubt", ""):
        verdict = "check" if own or pair.doubt else "pass"
    return replace(record, verdict=verdict, reasons=[*own, *filter(None, [pair.doubt])])
