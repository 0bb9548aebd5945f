"""Sizes with a bound on every voxel's error: softvox beside JPEG-LS, on its best slice axis."""

import imagecodecs
import numpy as np
from scans import scans_from_arguments, stacked_slices, stored_values, unsigned

from softvox.codec import compress, decompress

JPEG_LS_ROWS = 65535


def jpeg_ls_size(picture, bound):
    parts = np.split(picture, range(JPEG_LS_ROWS, len(picture), JPEG_LS_ROWS))
    return sum(len(imagecodecs.jpegls_encode(part, level=bound)) for part in parts)


def main():
    scans = scans_from_arguments(__doc__, default_sets=["codec"])
    print(f"{'bytes':<36}{'bound':>6}{'JPEG-LS':>11}{'softvox':>11}{'smaller by':>12}{'largest error':>15}")
    for name, path in scans:
        values = stored_values(path)
        pictures = [stacked_slices(unsigned(values), axis) for axis in range(3)]
        for bound in (1, 2, 4):
            data, peer = (
                compress(values, max_error=bound),
                min(jpeg_ls_size(picture, bound) for picture in pictures),
            )
            error = np.abs(decompress(data).astype(np.int64) - values).max()
            print(
                f"{name:<36}{bound:>6}{peer:>11,}{len(data):>11,}{1 - len(data) / peer:>12.1%}{error:>15}",
                flush=True,
            )


if __name__ == "__main__":
    main()
