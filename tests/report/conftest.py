import numpy as np
import pytest
from phantoms import template_phantom
from tumor_phantoms import motion, plaques

from softvox import segment_tissue


@pytest.fixture(scope="package")
def lesioned():
    """A whole head with six lesions, whose FLAIR lies elsewhere."""
    t1, flair = template_phantom(skull=True), template_phantom("flair", skull=True, seed=1)
    spots, moved = plaques(t1), motion((12, -6, 9), (30, -20, 15)) @ flair.affine
    return segment_tissue(
        t1.image(np.where(spots, t1.data * 0.8, t1.data)),
        flair=flair.image(np.where(spots, flair.data * 1.6, flair.data), moved),
        label="<img src=x onerror=alert(1)> </script>",
    )
