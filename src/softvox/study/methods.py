"""What was run on how many of a study's scans, for its methods paragraph."""

from collections import Counter
from collections.abc import Sequence

from softvox.io.bids.marks import BAD
from softvox.report.study.page import Methods
from softvox.study.entries import ChangeEntry, Entry
from softvox.study.norms import StudyNorms


def _of_any(entry: Entry) -> dict[str, object]:
    is_measured, has_failed = bool(entry.protocol), entry.record.verdict == "fail"
    return {
        "scans": True,
        "measured": is_measured,
        "failed": has_failed and not is_measured,
        "unmeasured": not (has_failed or is_measured),
        "marked": entry.mark,
        "bad": entry.mark == BAD,
    }


def _of_measured(entry: Entry) -> dict[str, object]:
    made_from, found = entry.record.provenance, entry.record.measurements
    return {
        "masks": "mask" in made_from.digests,
        "labelled": found.regions,
        "estimated_icv": "ICV" in entry.notes,
        "with_flair": found.lesions and entry.scan.contrast != "flair",
        "flair_alone": found.lesions and entry.scan.contrast == "flair",
        "no_flair": entry.lesions_from and not found.lesions,
        "template": "template" in made_from.extras,
        "cortex": found.cortex.names,
        "thickness": any(found.cortex.thickness_mm),
        "atlas": found.atlas.names,
        "check": entry.record.verdict == "check",
        "kept_failed": entry.record.verdict == "fail",
        "visits": entry.is_best,
        "stand_ins": entry.stands_in,
    }


def _of_change(change: ChangeEntry) -> dict[str, object]:
    is_done, found = change.record.status == "done", change.record.measurements
    return {
        "pairs": True,
        "changes": is_done and "brain" in found.changes,
        "new_lesions": is_done and found.lesions,
    }


def count_methods(entries: Sequence[Entry], changes: Sequence[ChangeEntry], norms: StudyNorms) -> Methods:
    done = [entry for entry in entries if entry.protocol]
    facts = [*map(_of_any, entries), *map(_of_measured, done), *map(_of_change, changes)]
    counts = Counter(name for each in facts for name, is_true in each.items() if is_true)
    counts["participants"] = len({entry.scan.subject for entry in done})
    counts["fits"] = len(norms.references)

    def used(option: str) -> Counter[str]:
        return Counter(filter(None, (entry.record.provenance.options.get(option) for entry in done)))

    suffixes = Counter(entry.scan.suffix for entry in done)
    return Methods(counts, suffixes, used("version"), used("weights"), norms.sources)
