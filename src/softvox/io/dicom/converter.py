"""Running dcm2niix, and putting its complaints into words that name no patient."""

import locale
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import dcm2niix

from softvox.errors import InputError

_AGAIN = "export it again"
_DECOMPRESS = "export it uncompressed, or decompress it with gdcmconv -w"
# dcm2niix writes an image after several of these, so only its words tell.
_CAUSES = [
    (r"transfer syntax '1\.2\.840\.10008\.1\.2\.1\.99'", "files that are deflated", _DECOMPRESS),
    (r"Unable to decode \d+-bit images", "files in 12-bit JPEG", _DECOMPRESS),
    (r"(Unsupported|decompress DICOM) transfer syntax", "files in an unsupported compression", _DECOMPRESS),
    (r"File not large enough", "a file that is cut off or damaged", _AGAIN),
    (r"Slices skipped", "slices that are numbered out of order", "export it again, with its repetition time"),
    (r"Missing images|Interslice distance varies", "missing, damaged or unevenly spaced slices", _AGAIN),
    (r"Slice positions repeated", "missing or repeated slices", _AGAIN),
]


class Cause(NamedTuple):
    found: str
    advice: str


class Run(NamedTuple):
    """What dcm2niix said. It names files and folders, which often name the patient, so it is never shown."""

    status: int
    out: str
    errors: str

    @property
    def cause(self) -> Cause | None:
        """The first known reason why images are unreadable or incomplete."""
        said = self.out + self.errors
        return next((Cause(*words) for sign, *words in _CAUSES if re.search(sign, said, re.IGNORECASE)), None)


def _decoded(said: bytes) -> str:
    """On Windows it spells names in the system's code page, which is not Python's encoding of paths."""
    encoding = locale.getencoding() if sys.platform == "win32" else sys.getfilesystemencoding()
    return said.decode(encoding, "surrogateescape")


def run_dcm2niix(source: Path, folder: Path, *options: str) -> Run:
    """Work on all that is below `source`. Outputs go into `folder`, in a subfolder for each series UID."""
    folder.mkdir(exist_ok=True)
    fixed = ["-g", "i", "-d", "9", "-z", "n", "-f", "uid%j/%s", "-o", str(folder.absolute())]
    # Run from within, since that code page may lack the letters of the folder's name.
    done = subprocess.run([dcm2niix.bin, *fixed, *options, "."], capture_output=True, cwd=source)
    if done.returncode < 0:
        raise InputError(
            "cannot read the DICOM files: one of them makes dcm2niix crash",
            "give the series in a folder of its own, or export it again",
        )
    return Run(done.returncode, _decoded(done.stdout), _decoded(done.stderr))
