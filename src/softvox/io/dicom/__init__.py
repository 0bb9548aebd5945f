"""DICOM, converted by dcm2niix: `files` finds a series, `volumes` converts it, and `series` chooses."""

from pathlib import Path


def is_dicom(path: Path) -> bool:
    """By its content, since scanners give their files any name."""
    with path.open("rb") as file:
        head = file.read(132)
    # Older scanners write no preamble, and begin with the tags of group 8.
    return head[128:] == b"DICM" or head[:2] == b"\x08\x00"
