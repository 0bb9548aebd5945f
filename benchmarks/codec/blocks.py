"""The block network, trained on boat: each trainer beside the paper's figures, PCA and JPEG.

Errors are those of real .svx files after decoding, with pixels scaled to [0, 1].
"""

import argparse
import io
from pathlib import Path

import numpy as np
from PIL import Image

from softvox.codec import decompress
from softvox.codec.blocks.autoencoder import PIXELS, RATIOS, TRAINERS, train
from softvox.codec.blocks.payload import training_blocks
from softvox.codec.content import Content, as_grid, encode_blocks

IMAGES = ("goldhill", "mandrill", "peppers")
PAPER = {
    4: {
        "gsa": (0.0132, 0.0234, 0.0123),
        "pso": (0.0324, 0.0276, 0.0215),
        "backprop": (0.0584, 0.0663, 0.0327),
    },
    8: {
        "gsa": (0.0337, 0.0454, 0.0243),
        "pso": (0.0697, 0.0572, 0.0521),
        "backprop": (0.0794, 0.0894, 0.0648),
    },
}


def blocks_of(picture):
    return training_blocks(as_grid(picture, picture.dtype))


def score(picture, decoded, size):
    """MSE and bits a pixel."""
    return np.square((np.asarray(decoded, float) - picture) / 255).mean(), 8 * size / picture.size


def network_score(picture, network):
    data = encode_blocks(Content(picture), network).data
    return score(picture, decompress(data), len(data))


def pca_error(picture, training, components):
    """With nothing rounded."""
    axes = np.linalg.eigh(np.cov(training.T))[1][:, -components:]
    centered = blocks_of(picture) - training.mean(axis=0)
    return np.square(centered @ axes @ axes.T - centered).mean()


def jpeg_score(picture, bits):
    """At the highest quality that takes no more than `bits` a pixel."""
    for quality in range(100, 0, -1):
        file = io.BytesIO()
        Image.fromarray(picture).save(file, "JPEG", quality=quality, optimize=True)
        if 8 * file.tell() <= bits * picture.size:
            break
    size = file.tell()
    return score(picture, Image.open(file), size)


def show(name, scores):
    cells = (
        f"{mse:.5f} {-10 * np.log10(mse):5.2f} dB {f'{bits:.2f}' if bits else '':4}" for mse, bits in scores
    )
    print(f"{name:<18}", *cells, sep="   ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with codec/boat.png and the three test images")
    parser.add_argument("--runs", type=int, default=10, help="seeds to average; the paper has 10")
    arguments = parser.parse_args()
    boat, *pictures = (
        np.asarray(Image.open(arguments.data / f"codec/{name}.png")) for name in ("boat", *IMAGES)
    )
    training = blocks_of(boat)
    for ratio in RATIOS:
        print(f"\nRatio {ratio}: MSE, PSNR and bits a pixel, weights included; mean of {arguments.runs} runs")
        print(f"{'':<18}", *(f"{name:<21}" for name in IMAGES), sep="   ")
        means = {}
        for trainer in TRAINERS:
            networks = [train(training, ratio, trainer, seed) for seed in range(arguments.runs)]
            means[trainer] = np.mean(
                [[network_score(p, network) for p in pictures] for network in networks], axis=0
            )
            show(trainer, means[trainer])
            show("  in the paper", [(mse, None) for mse in PAPER[ratio][trainer]])
        best = min(TRAINERS, key=lambda trainer: means[trainer][:, 0].mean())
        show("PCA", [(pca_error(picture, training, PIXELS // ratio), None) for picture in pictures])
        show("JPEG", map(jpeg_score, pictures, means[best][:, 1]))
        print("Best trainer:", best)


if __name__ == "__main__":
    main()
