"""Train the anatomy networks, and keep the checkpoint that scores best.

    python -m training DATA RUN [--scans FOLDER]

DATA holds heads/*.nii.gz, ms/*.nii.gz, cerebra.nii.gz and cerebra.tsv, and FOLDER the real scans;
docs/anatomy.md describes both. RUN keeps the prepared heads and the checkpoints, so the same command goes on
where it stopped. The result is RUN/weights; to ship it, copy its files into src/softvox/anatomy/weights.
"""

import argparse
import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from softvox.anatomy import find_anatomy
from softvox.anatomy.engine.weights import SHIPPED, read_layout, write_weights
from softvox.anatomy.usual import USUAL_FILE, usual_arrays
from softvox.io.scans import read_scan
from softvox.io.template import template_path
from softvox.recognize.device import choose_device
from training.courses import finder_course, labeller_course, seed_centers
from training.export import from_integers, measure_peaks, to_integers
from training.layout import KINDS, LAYOUT
from training.naming import draw_descriptions, fit_namer
from training.networks import Finder, Labeller
from training.real import prepare_real_heads
from training.score import can_score, merit, score_on_real, score_on_synthetic
from training.synthesis.heads import prepare_heads, read_plaques
from training.synthesis.scans import Synthesizer
from training.trainer import Trainer

_STRANGENESS_ROOM = 1.7  # times the template's; brains, also with tumors, stay under 1.45 times
_LEAST_LIKENESS = 0.35  # whole brains have over 0.7, and phantoms of nested shapes at most 0.25


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m training", None, __doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--scans", type=Path, help="real scans, to learn consistency from and to score on")
    parser.add_argument("--finder-steps", type=int, default=2000)
    parser.add_argument("--labeller-steps", type=int, default=9800)
    parser.add_argument("--namer-scans", type=int, default=3000)
    parser.add_argument("--score-every", type=int, default=1000, help="steps of the labeller")
    parser.add_argument(
        "--rate", type=float, default=0.0035, help="the labeller's highest; the finder's is twice it"
    )
    parser.add_argument("--batch", type=int, default=2, help="scans a step")
    parser.add_argument("--seed", type=int, default=2, help="the shipped weights saw seeds 0 and 1")
    parser.add_argument(
        "--fresh", action="store_true", help="start from random weights, not the shipped ones"
    )
    parser.add_argument("--device", default="auto", choices=("auto", "cpu", "cuda"))
    parser.add_argument("--scored", type=int, default=12, help="synthetic scans, if no real ones can score")
    return parser.parse_args(arguments)


def _export(networks: dict[str, Finder | Labeller], synthesizer: Synthesizer, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, network in networks.items():
        write_weights(
            folder / f"{name}.safetensors", to_integers(network, measure_peaks(network, synthesizer)), LAYOUT
        )


def _add_atlas_and_limits(folder: Path) -> None:
    template = find_anatomy(read_scan(template_path()).scan, weights=folder)
    np.savez_compressed(folder / USUAL_FILE, allow_pickle=False, **usual_arrays(template))
    layout = replace(
        LAYOUT, greatest_strangeness=_STRANGENESS_ROOM * template.strangeness, least_likeness=_LEAST_LIKENESS
    )
    write_weights(folder / "labeller.safetensors", load_file(folder / "labeller.safetensors"), layout)


def _starting_networks(synthesizer: Synthesizer, is_fresh: bool) -> tuple[Finder, Labeller]:
    finder, labeller, known = Finder(), Labeller(), set()
    if not is_fresh:
        from_integers(finder, SHIPPED / "finder.safetensors")
        from_integers(labeller, SHIPPED / "labeller.safetensors")
        known = set(read_layout(SHIPPED / "labeller.safetensors").left)
    if new := [number for number in KINDS if number not in known]:
        seed_centers(labeller, synthesizer, new)
    return finder, labeller


def main(arguments: Sequence[str] | None = None) -> None:
    options = _options(arguments)
    device, run, steps = choose_device(options.device), options.run, options.labeller_steps
    synthesizer = Synthesizer(prepare_heads(options.data, run / "heads"), read_plaques(options.data))
    if not (synthesizer.heads and synthesizer.plaques):
        raise SystemExit(
            f"expected label maps in {options.data / 'heads'} and masks in {options.data / 'ms'}"
        )
    real = list(prepare_real_heads(options.scans, run / "scans")) if options.scans else []
    torch.manual_seed(options.seed)
    common, (finder, labeller) = (options.batch, options.seed), _starting_networks(synthesizer, options.fresh)
    course = finder_course(synthesizer, options.finder_steps, 2 * options.rate, *common)
    finder = Trainer(finder, run / "finder.pt", device).train(course)
    if not (namer := run / "namer.safetensors").exists():
        save_file(
            fit_namer(list(draw_descriptions(synthesizer, real, options.namer_scans, options.seed))), namer
        )

    course = labeller_course(synthesizer, real, steps, options.rate, *common)
    trainer = Trainer(labeller, run / "labeller.pt", device)
    for until in (*range(options.score_every, steps, options.score_every), steps):
        folder = run / "checkpoints" / str(until)
        if until >= trainer.step and not (folder / "scores.json").exists():
            _export({"finder": finder, "labeller": trainer.train(course, until)}, synthesizer, folder)
            shutil.copy(namer, folder)
            figures = (
                score_on_real(folder, options.scans)
                if options.scans and can_score(options.scans)
                else score_on_synthetic(folder, synthesizer, options.scored)
            )
            (folder / "scores.json").write_text(json.dumps(figures))
            listed = ", ".join(f"{name} {figure:.3f}" for name, figure in figures.items())
            print(f"step {until} has a merit of {merit(figures):.4f}: {listed}", flush=True)
    best = max(run.glob("checkpoints/*/scores.json"), key=lambda path: merit(json.loads(path.read_text())))
    shutil.copytree(best.parent, run / "weights", ignore=shutil.ignore_patterns("*.json"), dirs_exist_ok=True)
    _add_atlas_and_limits(run / "weights")
    print(f"kept step {best.parent.name}")


if __name__ == "__main__":
    main()
