"""The tables by which viewers name and color a label image."""

from collections.abc import Sequence

from softvox import __version__
from softvox.anatomy.labels import Label


def _channels(label: Label) -> str:
    return " ".join(f"{channel:3}" for channel in bytes.fromhex(label.color[1:]))


def freeview_table(labels: Sequence[Label]) -> bytes:
    """As FreeSurferColorLUT.txt, whose last column is transparency."""
    rows = (
        f"{label.number:<5} {label.name:34} {_channels(label)} 0"
        for label in (Label(0, "Unknown", "#000000"), *labels)
    )
    return "\n".join([f"# A color table for freeview, by softvox {__version__}", *rows, ""]).encode()


def itksnap_table(labels: Sequence[Label]) -> bytes:
    """After the color come the opacity, and whether the label shows in slices and in 3-D."""
    head = ["# ITK-SnAP Label Description File", f"# by softvox {__version__}"]
    rows = (f'{label.number:5} {_channels(label)} 1 1 1 "{label.name}"' for label in labels)
    return "\n".join([*head, '    0   0   0   0 0 0 0 "Clear Label"', *rows, ""]).encode()


def viewer_tables(prefix: str, labels: Sequence[Label]) -> dict[str, bytes]:
    return {f"{prefix}_freeview.txt": freeview_table(labels), f"{prefix}_itksnap.txt": itksnap_table(labels)}
