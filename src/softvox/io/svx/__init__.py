""".svx files."""

from softvox.io.svx.read import load_svx_image

__all__ = ["load_svx_image"]
