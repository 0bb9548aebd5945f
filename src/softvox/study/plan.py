"""What a run of the participant level was asked for, and the tasks that follow from it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import ChangeResults, ScanResults
from softvox.io.bids.masks import find_mask
from softvox.io.bids.record import WITHOUT_IMAGES, Provenance, Record
from softvox.io.bids.stamps import placeholder
from softvox.study.opening import Study
from softvox.study.task import Task
from softvox.study.visits import Pair


def _way(output: Path, masks: Path) -> str:
    try:
        return Path(os.path.relpath(masks, output)).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return masks.as_posix()


@dataclass(frozen=True)
class Plan:
    study: Study
    masks: Path | None
    options: dict[str, str]  # these three as in a `Provenance`
    extras: list[str]
    atlas: list[str]
    images: bool
    force: bool
    keep_failed: bool

    def _task(
        self,
        results: ScanResults,
        partners: dict[str, str],
        masked: Mapping[str, BidsScan],
        options: dict[str, str],
        extras: Sequence[str] = (),
        atlas: Sequence[str] = (),
    ) -> Task:
        dataset, way = self.study.dataset, ""
        inputs = {role: dataset / name for role, name in {"scan": results.scan.name, **partners}.items()}
        if self.masks:
            inputs |= {role: find_mask(self.masks, dataset, scan) for role, scan in masked.items()}
            way = _way(self.study.output, self.masks)
        provenance = Provenance(options, list(extras), self.study.identity, way, partners, atlas=list(atlas))
        return Task(results, inputs, provenance, self.force, self.keep_failed)

    def scan_task(self, scan: BidsScan, flairs: Sequence[BidsScan]) -> Task:
        results = self.study.results(scan)
        earlier = (results.read_record() or Record("")).provenance
        # A FLAIR that was never fetched holds up no T1, and extras that were once made never go stale.
        at_hand = [
            flair.name
            for flair in flairs
            if flair.name in earlier.partners.values() or not placeholder(self.study.dataset / flair.name)
        ]
        partners = {f"flair_{rank}" if rank > 1 else "flair": name for rank, name in enumerate(at_hand, 1)}
        extras = sorted({*self.extras, *earlier.extras})
        has_images = self.images or (earlier.options and WITHOUT_IMAGES not in earlier.options)
        options = self.options | ({} if has_images else {WITHOUT_IMAGES: "yes"})
        return self._task(results, partners, {"mask": scan}, options, extras, self.atlas or earlier.atlas)

    def change_task(self, pair: Pair, records: Mapping[BidsScan, Record]) -> Task:
        partners = {"earlier": pair.earlier.name}
        if (before := records[pair.earlier].flair) and (after := records[pair.later].flair):
            partners |= {"earlier_flair": before, "flair": after}
        masked = {"mask": pair.later, "earlier_mask": pair.earlier}
        options = self.options | ({"doubt": pair.doubt} if pair.doubt else {})
        return self._task(ChangeResults(self.study.output, pair.later), partners, masked, options)
