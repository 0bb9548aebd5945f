"""Lossless sizes: the whole .svx file beside .nii.gz and JPEG XL at effort 7, on its best slice axis."""

import gzip
import tempfile
from pathlib import Path

import imagecodecs
from scans import for_jpeg_xl, scans_from_arguments, stacked_slices

from softvox.api.compress import compress_file, decompress_file


def jpeg_xl_size(values):
    pictures = (stacked_slices(values, axis) for axis in range(3))
    return min(
        len(imagecodecs.jpegxl_encode(picture, lossless=True, effort=7, numthreads=1)) for picture in pictures
    )


def main(scratch):
    scans = scans_from_arguments(__doc__)
    print(
        f"{'bytes':<36}{'.nii.gz':>11}{'JPEG XL':>11}{'softvox':>11}{'of .nii.gz':>12}{'below JPEG XL':>15}"
    )
    for name, path in scans:
        size = compress_file(path, scratch / "scan.svx", force=True).size
        decompress_file(scratch / "scan.svx", scratch / "scan.nii", force=True)
        assert (scratch / "scan.nii").read_bytes() == gzip.decompress(path.read_bytes())
        gzipped, peer = path.stat().st_size, jpeg_xl_size(for_jpeg_xl(name, path))
        print(
            f"{name:<36}{gzipped:>11,}{peer:>11,}{size:>11,}{size / gzipped:>12.1%}{1 - size / peer:>15.1%}",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
