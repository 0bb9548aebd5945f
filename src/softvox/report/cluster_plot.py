"""A picture of a table's clusters."""

import io
import warnings
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

_MAX_POINTS = 20_000
_MAX_LEGEND = 20
_NOISE = (0.6, 0.6, 0.6, 1.0)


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
    palette = _palette(len(centers))
    # Dollar signs in a user's names are not formulas, and a glyph that the font lacks is no reason to warn.
    with mpl.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(8, 5.5), dpi=130, layout="constrained")
        axes = figure.add_subplot()
        axes.set_title(title[:80])
        axes.spines[["top", "right"]].set_visible(False)
        if len(names) == 1:
            _histogram(axes, values[:, 0], centers[:, 0], labels, palette)
            axes.set(xlabel=names[0][:60], ylabel="rows")
        else:
            if len(names) > 2:
                names, values, centers = _principal_plane(values / units, centers / units)
            _scatter(axes, values, centers, palette[labels], certainty)
            axes.set(xlabel=names[0][:60], ylabel=names[1][:60])
        if len(centers) <= _MAX_LEGEND:
            _legend(figure, labels, palette)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", metadata={"Software": None})
    return picture.getvalue()


def _palette(k: int) -> np.ndarray:
    """A color for each cluster, and gray last, for the label −1."""
    colors = mpl.colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9])[:k]
    if k > len(colors):
        colors = mpl.colormaps["turbo"](0.05 + 0.9 * (np.arange(k) * 0.618034 % 1))
    return np.vstack([colors, _NOISE])


def _principal_plane(values: np.ndarray, centers: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    mean = values.mean(axis=0)
    _, lengths, directions = np.linalg.svd(values[_shown_rows(len(values))] - mean, full_matrices=False)
    shares = lengths**2 / np.square(lengths).sum()
    names = [f"principal component {i + 1} ({shares[i]:.0%} of the variance)" for i in range(2)]
    return names, (values - mean) @ directions[:2].T, (centers - mean) @ directions[:2].T


def _shown_rows(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:_MAX_POINTS]


def _scatter(
    axes: Axes, values: np.ndarray, centers: np.ndarray, colors: np.ndarray, certainty: np.ndarray
) -> None:
    rows = _shown_rows(len(values))
    colors[:, 3] = 0.2 + 0.7 * certainty.clip(0, 1)
    size = float(np.clip(6000 / len(rows), 4, 36))
    axes.scatter(values[rows, 0], values[rows, 1], s=size, c=colors[rows], linewidths=0)
    for number, (x, y) in enumerate(centers, 1):
        circle = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "alpha": 0.85, "linewidth": 0.8}
        axes.text(x, y, str(number), ha="center", va="center", fontsize=8, bbox=circle)


def _histogram(
    axes: Axes, values: np.ndarray, centers: np.ndarray, labels: np.ndarray, palette: np.ndarray
) -> None:
    present = np.unique(labels)
    bins = int(np.clip(2 * np.sqrt(len(values)), 10, 120))
    axes.hist(
        [values[labels == label] for label in present], bins, stacked=True, color=list(palette[present])
    )
    for center in centers:
        axes.axvline(center, color="black", linewidth=0.8, linestyle="--")


def _legend(figure: Figure, labels: np.ndarray, palette: np.ndarray) -> None:
    present, counts = np.unique(labels, return_counts=True)
    handles = [Line2D([], [], marker="o", linestyle="", color=palette[label]) for label in present]
    texts = [f"{label + 1 or 'noise'} ({count:,})" for label, count in zip(present, counts, strict=True)]
    figure.legend(handles, texts, title="cluster (rows)", loc="outside right upper", frameon=False)
