"""The page on which a whole study is looked over."""

import base64
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from softvox.report.page import render_page

# Further thumbnails are linked, and load as they scroll into view, so that a huge study's page still opens.
EMBEDDED_THUMBNAILS = 1000
_BINS = 24


@dataclass(frozen=True)
class ScanCard:
    name: str
    contrast: str
    report: Path  # relative to the page, like the thumbnail
    thumbnail: Path
    volumes: Mapping[str, float]
    measures: Mapping[str, float]
    doubts: Sequence[str]


def _link(path: Path) -> str:
    return quote(os.fsencode(path.as_posix()))


def _histogram(title: str, cards: Sequence[ScanCard]) -> dict[str, Any]:
    values = np.array([card.measures[title] for card in cards])
    counts, edges = np.histogram(values, _BINS)
    suspects, _ = np.histogram(values[[bool(card.doubts) for card in cards]], edges)
    # A lone outlier must stay visible beside a bar of thousands.
    heights = [np.where(bars, np.maximum(bars / counts.max(), 0.04), 0) for bars in (counts, suspects)]
    return {
        "title": title,
        "bars": list(zip(range(_BINS), counts.tolist(), *heights, strict=True)),
        "low": edges[0],
        "high": edges[-1],
        "median": np.median(values),
    }


def study_report(
    name: str,
    cards: Sequence[ScanCard],
    missing: Mapping[str, str],
    unused: Mapping[str, str],
    warnings: Sequence[str],
    read_thumbnail: Callable[[Path], bytes],
) -> bytes:
    """`cards` come in the order to show. `missing` scans and `unused` files come with their causes."""
    distributions = []
    for contrast in dict.fromkeys(sorted((card.contrast for card in cards), key=lambda name: name != "T1w")):
        peers = [card for card in cards if card.contrast == contrast]
        distributions.append(
            (contrast, len(peers), [_histogram(title, peers) for title in peers[0].measures])
        )
    shown = [
        {
            "card": card,
            "report": _link(card.report),
            "picture": f"data:image/jpeg;base64,{base64.b64encode(read_thumbnail(card.thumbnail)).decode()}"
            if number < EMBEDDED_THUMBNAILS
            else _link(card.thumbnail),
        }
        for number, card in enumerate(cards)
    ]
    return render_page(
        "study.html",
        links_thumbnails=len(cards) > EMBEDDED_THUMBNAILS,
        name=name,
        warnings=warnings,
        missing=missing,
        unused=list(unused.items()),
        distributions=distributions,
        suspects=[item for item, card in zip(shown, cards, strict=True) if card.doubts],
        others=[item for item, card in zip(shown, cards, strict=True) if not card.doubts],
    )
