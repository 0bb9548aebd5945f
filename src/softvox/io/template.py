"""The bundled MNI152 2009a template. Its source and terms are in mni152/NOTICE."""

from pathlib import Path


def template_path(kind: str = "t1") -> Path:
    """The file of the "t1" image or of the "gm" or "wm" probabilities."""
    return Path(__file__).with_name("mni152") / f"mni_icbm152_{kind}_tal_nlin_sym_09a_converted.nii.gz"
