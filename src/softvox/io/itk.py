"""Affine transforms as ITK, ANTs and 3D Slicer read them."""

import numpy as np
from numpy.typing import NDArray


def affine_text(fixed_to_moving: NDArray) -> bytes:
    """It carries an image from the moving scan to the fixed one, and so takes points the other way."""
    to_lps = np.diag([-1, -1, 1, 1])
    matrix = to_lps @ fixed_to_moving @ to_lps
    parameters = " ".join(f"{number:.8f}" for number in (*matrix[:3, :3].ravel(), *matrix[:3, 3]))
    return (
        "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
        f"Parameters: {parameters}\nFixedParameters: 0 0 0\n"
    ).encode()
