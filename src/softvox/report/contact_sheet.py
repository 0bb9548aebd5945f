"""A contact sheet of groups of slices."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_COLUMNS, _MOST_ROWS = 12, 3
_CAPTION, _GAP = 30, 4


def contact_sheet(slices: np.ndarray, groups: np.ndarray, distances: np.ndarray) -> bytes:
    """A PNG with a band for each group. Its slices are evenly spaced from the most to the least typical."""
    cell, font = slices.shape[1] + _GAP, ImageFont.load_default(16)
    room = _COLUMNS * (_MOST_ROWS if groups.max() < 10 else 1)
    bands = []
    for number in range(groups.max() + 1):
        members = np.flatnonzero(groups == number)
        members = members[np.argsort(distances[members], kind="stable")]
        shown = members[np.linspace(0, len(members) - 1, min(room, len(members))).round().astype(int)]
        band = Image.new("L", (_COLUMNS * cell + _GAP, _CAPTION + -(-len(shown) // _COLUMNS) * cell), 255)
        caption = (
            f"Group {number + 1}: {len(shown)} of {len(members)} images, from the most typical to the least"
        )
        ImageDraw.Draw(band).text((_GAP, 7), caption, fill=0, font=font)
        for place, index in enumerate(shown):
            row, column = divmod(place, _COLUMNS)
            band.paste(Image.fromarray(slices[index]), (_GAP + column * cell, _CAPTION + row * cell))
        bands.append(np.asarray(band))
    encoded = io.BytesIO()
    Image.fromarray(np.vstack(bands)).save(encoded, "png")
    return encoded.getvalue()
