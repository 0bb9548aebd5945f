"""The page on which a whole study is looked over."""

import base64
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from softvox.report.page import render_page
from softvox.report.study.plot import Measure, groupings, packed

# Further thumbnails are linked, and load as they scroll into view, so that a huge study's page still opens.
EMBEDDED_THUMBNAILS = 1000


class ScanCard(NamedTuple):
    name: str  # its path within the dataset
    checksum: str  # of its file, which is saved with its mark
    title: str
    subject: str
    report: Path | None  # relative to the page, like the thumbnail
    thumbnail: Path | None
    lack: str  # what to show where it has no thumbnail
    volumes: Mapping[str, float]
    notes: Mapping[str, str]  # on those
    cautions: Sequence[str]
    age: float | None
    is_best: bool
    is_stand_in: bool
    labels: Mapping[str, str]  # by column


class ChangeRow(NamedTuple):
    title: str
    report: Path | None
    years: float | None
    figures: Mapping[str, Sequence[float]]  # each structure's percent and uncertainty
    verdict: str
    reasons: str


class Methods(NamedTuple):
    counts: Mapping[str, int]  # of the scans, visits and changes of which each thing is true
    suffixes: Mapping[str, int]  # these four count the scans that were measured
    versions: Mapping[str, int]
    weights: Mapping[str, int]
    references: Mapping[str, int]  # of the norms


def _link(path: Path | str) -> str:
    return quote(os.fsencode(Path(path).as_posix()))


@dataclass(frozen=True)
class StudyPage:
    name: str
    cards: Sequence[ScanCard]  # in the order to show
    measures: Sequence[Measure]  # of those
    changes: Sequence[ChangeRow]
    marks: Mapping[str, Sequence[str]]  # each scan's, with its checksum and its time
    missing: Mapping[str, str]  # these scans and files come with their causes
    unused: Mapping[str, str]
    warnings: Sequence[str]
    methods: Methods

    def render(self, read_thumbnail: Callable[[Path], bytes]) -> bytes:
        def picture(number: int, path: Path | None) -> str | None:
            if path and number < EMBEDDED_THUMBNAILS:
                return f"data:image/jpeg;base64,{base64.b64encode(read_thumbnail(path)).decode()}"
            return _link(path) if path else None

        shown = [(card, picture(number, card.thumbnail)) for number, card in enumerate(self.cards)]
        data = {
            "ages": [card.age for card in self.cards],
            "subjects": [card.subject for card in self.cards],
            "best": [int(card.is_best) for card in self.cards],
            "standIns": [int(card.is_stand_in) for card in self.cards],
            "measures": list(map(packed, self.measures)),
            "groupings": groupings([card.labels for card in self.cards]),
            "marks": dict(self.marks),
            "checksums": [card.checksum for card in self.cards],
        }
        return render_page(
            "study.html",
            study=self,
            link=_link,
            data=data,
            links_thumbnails=len(self.cards) > EMBEDDED_THUMBNAILS,
            suspects=[item for item in shown if item[0].cautions],
            others=[item for item in shown if not item[0].cautions],
        )
