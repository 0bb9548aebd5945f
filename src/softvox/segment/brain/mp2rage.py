"""Blanking the bright noise that fills air and bone in an MP2RAGE uniform image."""

import numpy as np
from numpy.typing import NDArray


def blank_bright_noise(data: NDArray) -> NDArray:
    """`data` with salt-and-pepper regions set to 0; any other scan is returned as it is."""
    probe = data[::8, ::4]
    top, edge = np.quantile(probe, 0.98), np.r_[:4, -4:0]
    air = data[len(data) // 2 :, edge][..., edge]  # the corners around the upper head
    if air.mean() < 0.2 * top or np.abs(np.diff(air, axis=0)).mean() < 0.06 * top:
        return data
    from scipy import ndimage

    roughness = ndimage.uniform_filter(np.abs(data - ndimage.uniform_filter(data, 3)), 3)
    return data * (roughness < 0.55 * np.quantile(roughness[::4, ::4, ::4], 0.8))
