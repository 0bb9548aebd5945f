import io

import numpy as np
import pytest
from PIL import Image

from softvox.report.cluster_plot import plot_clusters

BLUE, ORANGE = (31, 119, 180), (255, 127, 14)


def plot(values, labels, name="size"):
    centers = np.array([values[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    ones = np.ones(values.shape[1])
    png = plot_clusters("t.csv", [name] * len(ones), values, centers, ones, labels, np.ones(len(values)))
    return np.asarray(Image.open(io.BytesIO(png))).astype(int)


@pytest.mark.parametrize("features", [1, 2])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-30, 0), (1e90, 0), (1, -1e12)])
def test_clusters_lie_where_their_values_put_them(features, unit, offset):
    labels = np.arange(400) % 2
    values = np.random.default_rng(0).normal(10 * labels[:, None], 1, (400, features)) * unit + offset
    picture = plot(values, labels)[:, :830]  # without the legend
    low, high = (np.argwhere(np.abs(picture - color).max(axis=2) < 30) for color in (BLUE, ORANGE))
    assert low[:, 1].max() < high[:, 1].min()
    assert features == 1 or low[:, 0].min() > high[:, 0].max()


def test_names_beyond_ascii_get_their_own_letters():
    values, labels = np.arange(8.0)[:, None], np.arange(8) // 4
    assert len({plot(values, labels, name).tobytes() for name in ("é", "ö", "µ", "Ж", "$x$\n" * 500)}) == 5
