"""Lossless speed in memory: softvox, training and check included, beside JPEG XL on as many threads."""

import time

import imagecodecs
import numpy as np
from scans import for_jpeg_xl, scans_from_arguments, stacked_slices, stored_values

from softvox.codec import compress, decompress
from softvox.threads import thread_count


def timed(function, *arguments, **options):
    """The result, and the wall-clock and processor seconds."""
    start = np.array([time.perf_counter(), time.process_time()])
    return function(*arguments, **options), np.array([time.perf_counter(), time.process_time()]) - start


def show(name, figures):
    encode, decode, peer_encode, peer_decode, size, peer_size = figures
    print(
        f"{name:<36}{encode:8.2f}{peer_encode:9.2f}{encode / peer_encode:6.2f}×"
        f"{decode:8.2f}{peer_decode:9.2f}{decode / peer_decode:6.2f}×{size / peer_size:7.3f}×",
        flush=True,
    )


def main():
    scans, total = scans_from_arguments(__doc__), 0
    threads = thread_count()
    compress(stored_values(scans[0][1])[::2, ::2, ::4])  # loads the compiled kernels
    print(f"{'seconds':<36}{'encode':>8}{'JPEG XL':>9}{'':7}{'decode':>8}{'JPEG XL':>9}{'size':>15}")
    for name, path in scans:
        picture = stacked_slices(for_jpeg_xl(name, path), axis=2)
        coded, peer_encode = timed(
            imagecodecs.jpegxl_encode, picture, lossless=True, effort=7, numthreads=threads
        )
        _, peer_decode = timed(imagecodecs.jpegxl_decode, coded, numthreads=threads)
        data, encode = timed(compress, stored_values(path))
        _, decode = timed(decompress, data)
        figures = np.array([encode, decode, peer_encode, peer_decode, [len(data)] * 2, [len(coded)] * 2])
        show(name, figures[:, 0])
        total += figures
    show("together", total[:, 0])
    show("together, processor time", total[:, 1])


if __name__ == "__main__":
    main()
