"""A picture of a table's clusters."""

from collections.abc import Sequence

import numpy as np
from PIL import ImageColor

from softvox.report.chart import Chart, limits

_MAX_POINTS = 20_000
_MAX_LEGEND = 20
_COLORS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf")
_NOISE = "#999999"
_GOLDEN_ANGLE = 137.508  # hues this far apart never repeat

Palette = list[tuple[int, ...]]


def plot_clusters(
    title: str,
    names: Sequence[str],
    values: np.ndarray,
    centers: np.ndarray,
    units: np.ndarray,
    labels: np.ndarray,
    certainty: np.ndarray,
) -> bytes:
    """A PNG: a histogram for one feature, a scatter for two, and the two principal components for more.

    `values / units` is the space that was clustered. A label of −1 is noise. Uncertain rows are paler.
    """
    palette, has_legend = _palette(len(centers)), len(centers) <= _MAX_LEGEND
    if len(names) == 1:
        edges = np.linspace(*limits(values), int(np.clip(2 * np.sqrt(len(values)), 10, 120)) + 1)
        tallest = max(np.histogram(values, edges)[0].max(), 5)  # fewer would put ticks on half rows
        chart = Chart(title, (names[0], "rows"), limits(values), (0, 1.05 * tallest), has_legend)
        _histogram(chart, values[:, 0], edges, centers[:, 0], labels, palette)
    else:
        if len(names) > 2:
            names, values, centers = _principal_plane(values / units, centers / units)
        chart = Chart(title, (names[0], names[1]), limits(values[:, 0]), limits(values[:, 1]), has_legend)
        _scatter(chart, values, centers, labels, certainty, palette)
    if has_legend:
        sizes = zip(*np.unique(labels, return_counts=True), strict=True)
        entries = {f"{label + 1 or 'noise'} ({size:,})": palette[label] for label, size in sizes}
        chart.legend("cluster (rows)", entries)
    return chart.png()


def _palette(k: int) -> Palette:
    """A color for each cluster, and gray last, for the label −1."""
    hues = [f"hsv({i * _GOLDEN_ANGLE % 360:.0f}, 85%, {(90, 65)[i % 2]}%)" for i in range(k)]
    return [ImageColor.getrgb(color) for color in (*(_COLORS[:k] if k <= len(_COLORS) else hues), _NOISE)]


def _principal_plane(values: np.ndarray, centers: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    mean = values.mean(axis=0)
    _, lengths, directions = np.linalg.svd(values[_shown_rows(len(values))] - mean, full_matrices=False)
    shares = lengths**2 / np.square(lengths).sum()
    names = [f"principal component {i + 1} ({shares[i]:.0%} of the variance)" for i in range(2)]
    return names, (values - mean) @ directions[:2].T, (centers - mean) @ directions[:2].T


def _shown_rows(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:_MAX_POINTS]


def _scatter(
    chart: Chart,
    values: np.ndarray,
    centers: np.ndarray,
    labels: np.ndarray,
    certainty: np.ndarray,
    palette: Palette,
) -> None:
    rows = _shown_rows(len(values))
    radius = np.clip(70 / np.sqrt(len(rows)), 1.75, 5.5)
    opacities = 255 * (0.2 + 0.7 * certainty[rows].clip(0, 1))
    places = np.transpose(chart.place(*values[rows].T))
    chart.dots(places, radius, np.c_[np.array(palette)[labels[rows]], opacities])
    for number, center in enumerate(centers, 1):
        place, radius = chart.place(*center), 6.5 + 3 * len(str(number))
        chart.dots([place], radius, [(0, 0, 0, 255)])
        chart.dots([place], radius - 1.5, [(255, 255, 255, 255)])
        chart.text(*place, str(number), size=14)


def _histogram(
    chart: Chart,
    values: np.ndarray,
    edges: np.ndarray,
    centers: np.ndarray,
    labels: np.ndarray,
    palette: Palette,
) -> None:
    below = np.zeros(len(edges) - 1)
    for label in np.unique(labels):
        counts, _ = np.histogram(values[labels == label], edges)
        for bar in np.flatnonzero(counts):
            corners = (
                chart.place(edges[bar], below[bar] + counts[bar]),
                chart.place(edges[bar + 1], below[bar]),
            )
            chart.draw.rectangle(corners, palette[label])
        below += counts
    for center in centers:
        (x, top), (_, bottom) = chart.place(center, np.inf), chart.place(center, 0)
        for y in np.arange(top, bottom - 7, 12):
            chart.draw.line([(x, y), (x, y + 7)], "black", 2)
