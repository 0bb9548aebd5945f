"""The small picture that stands for a scan on a study's page."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageOps

from softvox.anatomy.labels import GM, WM
from softvox.segment.tissue.tissues import Tissues

SIZE = (360, 136)
# Axis, place along it, whether tissues are tinted, and width. The sagittal slice is off the midline's fluid.
_PANELS = ((0, 0.55, False, 108), (0, 0.55, True, 108), (2, 0.42, True, 144))


def _slice(tissues: Tissues, axis: int, place: float, is_tinted: bool) -> Image.Image:
    def cut(array: NDArray) -> NDArray:
        return np.moveaxis(array, axis, 0)[int(place * array.shape[axis]), ::-1]

    brain, model = tissues.subject, tissues.model
    # Only the masked brain is shown, so never a face.
    gray = cut(brain.scan.data) / cut(model.gain) * cut(brain.mask) / model.white_point
    picture = np.repeat(255 * np.clip(np.nan_to_num(gray), 0, 1)[..., None], 3, axis=2)
    for label in (GM, WM) if is_tinted else ():
        region = cut(tissues.labels) == label.number
        picture[region] = 0.35 * picture[region] + 0.65 * np.array(ImageColor.getrgb(label.color))
    height, width = np.delete(brain.scan.spacing * brain.mask.shape, axis)
    scale = 2 * SIZE[1] / max(height, width)
    size = max(8, round(width * scale)), max(8, round(height * scale))
    return Image.fromarray(picture.astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)


def thumbnail(tissues: Tissues) -> bytes:
    """A JPEG of an axial slice, the same with its tissues, and a sagittal slice with its tissues."""
    sheet, left = Image.new("RGB", SIZE), 0
    for axis, place, is_tinted, width in _PANELS:
        panel = ImageOps.pad(_slice(tissues, axis, place, is_tinted), (width - 4, SIZE[1] - 4))
        sheet.paste(panel, (left + 2, 2))
        left += width
    encoded = io.BytesIO()
    sheet.save(encoded, "jpeg", quality=75)
    return encoded.getvalue()
