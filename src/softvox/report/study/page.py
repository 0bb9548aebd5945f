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
    title: str
    subject: str
    report: Path  # relative to the page, like the thumbnail
    thumbnail: Path | None
    volumes: Mapping[str, float]
    cautions: Sequence[str]
    age: float | None
    is_best: bool
    labels: Mapping[str, str]  # by column


class ChangeRow(NamedTuple):
    title: str
    report: Path | None
    years: float | None
    figures: Mapping[str, Sequence[float]]  # each structure's percent and uncertainty
    verdict: str
    reasons: str


class Methods(NamedTuple):
    versions: Sequence[str]
    weights: Sequence[str]
    has_masks: bool
    has_flairs: bool
    has_template: bool
    has_cortex: bool
    has_thickness: bool
    has_atlas: bool
    has_changes: bool
    references: Sequence[str]  # of the norms


def _link(path: Path) -> str:
    return quote(os.fsencode(path.as_posix()))


@dataclass(frozen=True)
class StudyPage:
    name: str
    cards: Sequence[ScanCard]  # in the order to show
    measures: Sequence[Measure]  # of those
    changes: Sequence[ChangeRow]
    marks: Mapping[str, str]
    checksums: Mapping[str, str]  # of the scans' files, which are saved with their marks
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
            "measures": list(map(packed, self.measures)),
            "groupings": groupings([card.labels for card in self.cards]),
            "marks": dict(self.marks),
            "checksums": dict(self.checksums),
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
