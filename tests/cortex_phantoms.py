"""A small hemisphere whose cortex has a known thickness, and what `segment` would make of it."""

import numpy as np

from softvox.space.scan import Scan

MEANS = np.array([20.0, 60.0, 100.0])
RING, TUBE = 8.0, 6.5  # mm


def depth(points):
    """Millimeters outside the white matter: a thick disk with a round rim."""
    x, y, z = np.moveaxis(points, -1, 0)
    out = np.hypot(x, y)
    return np.where(out > RING, np.hypot(out - RING, z), np.abs(z)) - TUBE


def hemisphere(thickness, affine=None, noise=2.0, means=MEANS):
    """The arguments of `reconstruct` for a left side around the origin. `affine` turns and scales it."""
    affine = np.eye(4) if affine is None else affine.copy()
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    shape = np.ceil(44 / spacing).astype(int)
    affine[:3, 3] = -affine[:3, :3] @ (shape - 1) / 2
    points = np.moveaxis(np.indices(shape), 0, -1) @ affine[:3, :3].T + affine[:3, 3]
    depths = depth(points)
    wm, tissue = (0.5 - 0.5 * np.tanh(2 * (depths - edge) / spacing.mean()) for edge in (0, thickness))
    fractions = np.stack([1 - tissue, tissue - wm, wm], axis=-1).astype(np.float32)
    data = fractions @ means + np.random.default_rng(0).normal(0, noise, shape)
    regions = np.array([24, 3, 2], np.uint8)[fractions.argmax(axis=-1)]
    return (
        Scan(data.astype(np.float32), affine),
        {"GM": fractions[..., 1], "WM": fractions[..., 2]},
        regions,
        means,
        noise,
    )
