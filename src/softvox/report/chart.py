"""A pair of labelled axes to draw in, on Pillow."""

import io
import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from softvox.jit import kernel

_WIDTH, _HEIGHT = 1040, 715  # in pixels, as are all lengths
_TOP, _BOTTOM, _MARGIN, _TICK = 50, 75, 15, 6
_LEGEND_WIDTH, _LINE = 200, 27
_TEXT = 17


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # Pillow's own font has no accents, Greek or Cyrillic, which column names do.
    return ImageFont.truetype(Path(__file__).with_name("fonts") / "DejaVuSans.ttf", size)


def _fitted(text: str, room: float, size: int) -> str:
    """One line that is no wider than `room`."""
    text = "".join(letter if letter.isprintable() else " " for letter in text[:200])
    while _font(size).getlength(text) > room:
        text = text[:-2] + "…"
    return text


def ticks(low: float, high: float) -> dict[float, str]:
    """Round numbers between the limits, written with enough digits to tell them apart."""
    power = 10.0 ** math.floor(math.log10((high - low) / 7))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= (high - low) / 7.001)
    values = [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
    digits = math.floor(math.log10(max(-low, high))) - math.floor(math.log10(step)) + 1
    return {value: f"{value:.{max(digits, 8)}g}".replace("-", "−") for value in values}


def limits(values: np.ndarray) -> tuple[float, float]:
    """The values' range, with a margin."""
    low, high = float(values.min()), float(values.max())
    margin = max(0.05 * (high - low), 1e-12 * max(-low, high)) or 1.0
    return low - margin, high + margin


class Chart:
    def __init__(
        self,
        title: str,
        names: tuple[str, str],
        x_limits: tuple[float, float],
        y_limits: tuple[float, float],
        has_legend: bool,
    ) -> None:
        # Pillow and the kernel draw on the same memory.
        self._pixels = np.full((_HEIGHT, _WIDTH, 4), 255, np.uint8)
        self._canvas = Image.frombuffer("RGBA", (_WIDTH, _HEIGHT), self._pixels)
        self._canvas.readonly = False
        self.draw = ImageDraw.Draw(self._canvas)
        self._x_limits, self._y_limits = x_limits, y_limits
        x_ticks, y_ticks = ticks(*x_limits), ticks(*y_limits)
        left = 2 * _MARGIN + _LINE + max(map(_font(_TEXT).getlength, y_ticks.values()))
        right, bottom = _WIDTH - (_LEGEND_WIDTH if has_legend else 3 * _MARGIN), _HEIGHT - _BOTTOM
        self._across, self._up = (left, right), (bottom, _TOP)

        self.draw.line([(left, _TOP), (left, bottom), (right, bottom)], "black")
        label_width = max(map(_font(_TEXT).getlength, x_ticks.values())) + _MARGIN
        every = math.ceil(label_width * len(x_ticks) / (right - left))
        for value, label in list(x_ticks.items())[::every]:
            x, _ = self.place(value, 0)
            self.draw.line([(x, bottom), (x, bottom + _TICK)], "black")
            self.text(x, bottom + 2 * _TICK, label, "mt")
        for value, label in y_ticks.items():
            _, y = self.place(0, value)
            self.draw.line([(left - _TICK, y), (left, y)], "black")
            self.text(left - 2 * _TICK, y, label, "rm")
        middle = (left + right) / 2
        self.text(middle, _TOP / 2, _fitted(title, right - left, 21), size=21)
        self.text(middle, _HEIGHT - _LINE, _fitted(names[0], right - left, _TEXT))
        self._upright_text(_fitted(names[1], bottom - _TOP, _TEXT), bottom - _TOP)

    def _upright_text(self, text: str, length: int) -> None:
        strip = Image.new("RGB", (length, _LINE), "white")
        ImageDraw.Draw(strip).text((length / 2, _LINE / 2), text, "black", _font(_TEXT), "mm")
        self._canvas.paste(strip.transpose(Image.Transpose.ROTATE_90), (_MARGIN // 2, _TOP))

    def place(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The pixel of a point, or of arrays of them, in the data's units."""
        return np.interp(x, self._x_limits, self._across), np.interp(y, self._y_limits, self._up)

    def text(self, x: float, y: float, text: str, anchor: str = "mm", size: int = _TEXT) -> None:
        self.draw.text((x, y), text, "black", _font(size), anchor)

    def dots(self, places: ArrayLike, radius: float, colors: ArrayLike) -> None:
        """Discs at these pixels, each over those before. A color is red, green, blue and opacity."""
        _blend_discs(
            self._pixels,
            np.array(places, float, order="C"),
            float(radius),
            np.array(colors, float, order="C"),
        )

    def legend(self, title: str, entries: dict[str, tuple[int, ...]]) -> None:
        left = _WIDTH - _LEGEND_WIDTH + _MARGIN
        self.text(left, _TOP, title, "lm")
        for line, (name, color) in enumerate(entries.items(), 1):
            self.dots([(left + _TICK, _TOP + line * _LINE)], _TICK, [(*color, 255)])
            self.text(left + 3 * _TICK, _TOP + line * _LINE, name, "lm")

    def png(self) -> bytes:
        encoded = io.BytesIO()
        self._canvas.convert("RGB").save(encoded, "png", compress_level=1)
        return encoded.getvalue()


@kernel(_nrt=False)
def _blend_discs(pixels: Any, places: Any, radius: float, colors: Any) -> None:
    """With smooth edges, which Pillow's circles lack."""
    for dot in range(len(places)):
        x, y = places[dot, 0], places[dot, 1]
        for row in range(max(int(y - radius - 1), 0), min(int(y + radius + 2), pixels.shape[0])):
            for column in range(max(int(x - radius - 1), 0), min(int(x + radius + 2), pixels.shape[1])):
                depth = radius + 0.5 - math.sqrt((column - x) ** 2 + (row - y) ** 2)
                cover = min(max(depth, 0.0), 1.0) * colors[dot, 3] / 255
                for channel in range(3):
                    below = pixels[row, column, channel]
                    pixels[row, column, channel] = below + (colors[dot, channel] - below) * cover + 0.5
