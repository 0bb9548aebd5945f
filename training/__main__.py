"""Train the anatomy networks, export them and score them.

    python -m training DATA RUN

DATA holds heads/*.nii.gz, ms/*.nii.gz, cerebra.nii.gz and cerebra.tsv, which docs/anatomy.md describes.
RUN keeps the prepared heads and the checkpoints, so the same command goes on where it stopped.
The result is RUN/weights; to ship it, copy its files into src/softvox/anatomy/weights.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from softvox.anatomy import find_anatomy
from softvox.anatomy.engine.weights import SHIPPED
from softvox.anatomy.usual import USUAL_FILE, usual_arrays
from softvox.io.scans import read_scan
from softvox.io.template import template_path
from softvox.recognize.device import choose_device
from training.courses import example_runs, finder_course, labeller_course, seed_centers
from training.export import from_integers, measure_peaks, to_integers
from training.networks import Finder, Labeller
from training.score import score
from training.synthesis.heads import prepare_heads, read_plaques
from training.synthesis.scans import Studio
from training.trainer import Course, Trainer


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m training", None, __doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--finder-steps", type=int, default=5500)
    parser.add_argument("--labeller-steps", type=int, default=9750)
    parser.add_argument(
        "--rate", type=float, default=0.005, help="the labeller's highest; the finder's is twice it"
    )
    parser.add_argument("--batch", type=int, default=2, help="scans a step, each on its own thread")
    parser.add_argument("--seed", type=int, default=1, help="the shipped weights saw the scans of seed 0")
    parser.add_argument(
        "--fresh", action="store_true", help="start from random weights, not the shipped ones"
    )
    parser.add_argument("--device", default="auto", choices=("auto", "cpu", "cuda"))
    parser.add_argument("--scored", type=int, default=12, help="how many made-up scans to score on")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> None:
    options = _options(arguments)
    device, weights = choose_device(options.device), options.run / "weights"
    studio = Studio(prepare_heads(options.data, options.run / "heads"), read_plaques(options.data))
    if not (studio.heads and studio.plaques):
        raise SystemExit(
            f"expected label maps in {options.data / 'heads'} and masks in {options.data / 'ms'}"
        )
    weights.mkdir(exist_ok=True)
    torch.manual_seed(options.seed)
    common = options.batch, options.seed
    plans: list[tuple[str, Finder | Labeller, Course]] = [
        ("finder", Finder(), finder_course(studio, options.finder_steps, 2 * options.rate, *common)),
        ("labeller", Labeller(), labeller_course(studio, options.labeller_steps, options.rate, *common)),
    ]
    for name, network, course in plans:
        checkpoint = options.run / f"{name}.pt"
        if not options.fresh:
            from_integers(network, load_file(SHIPPED / f"{name}.safetensors"))
        elif isinstance(network, Labeller) and not checkpoint.exists():
            seed_centers(network, studio)
        trained = Trainer(network, checkpoint, device).train(course)
        peaks = measure_peaks(trained, example_runs(trained, studio))
        save_file(to_integers(trained, peaks), weights / f"{name}.safetensors")
    for region, figure in score(weights, studio, options.scored).items():
        print(f"{figure:.3f}  {region}")
    template = find_anatomy(read_scan(template_path()).scan, weights=weights)
    np.savez_compressed(weights / USUAL_FILE, allow_pickle=False, **usual_arrays(template))


if __name__ == "__main__":
    main()
