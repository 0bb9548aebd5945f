"""Small synthetic slices: a head with a bright disc, a dark ring or neither."""

import struct
import zlib

import numpy as np
from PIL import Image


def head(kind, rng, side=64, offset=None):
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    radius = np.hypot(x / rng.uniform(0.7, 0.8), y / rng.uniform(0.8, 0.9))
    image = np.where(radius < 0.88, 90.0, 220.0)
    spot = np.hypot(x - (rng.uniform(-0.2, 0.2) if offset is None else offset), y - rng.uniform(-0.25, 0.25))
    if kind == "disc":
        image[spot < 0.25] = 210
    elif kind == "ring":
        image[(spot > 0.2) & (spot < 0.35)] = 15
    return ((image + rng.normal(0, 5, image.shape)) * (radius < 1)).clip(0, 255).astype(np.uint8)


def heads(count, seed=0, kinds=("disc", "ring")):
    """Images, labels and patients; each patient has two slices of one class."""
    rng = np.random.default_rng(seed)
    patients = np.arange(count) // 2
    labels = np.array(kinds)[patients % len(kinds)]
    return np.stack([head(kind, rng) for kind in labels]), labels, patients


def write_class_folders(root, count, seed=0):
    images, labels, _ = heads(count, seed)
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        (root / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / label / f"{index:03d}.png")
    return root


def write_dicom(path, pixels, patient="CANARY-1", photometric="MONOCHROME2"):
    import pydicom

    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.MRImageStorage
    dataset.PatientID = dataset.PatientName = patient
    dataset.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    dataset.save_as(path, enforce_file_format=True)


def png_of_16_bit_color():
    chunks = [
        b"IHDR" + struct.pack(">2I5B", 1, 1, 16, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(7)),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
