"""softvox recognize: train a classifier of slices, apply it, or group slices without labels."""

import sys
import time
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import click

from softvox.cli import options
from softvox.cli.listing import ListingGroup
from softvox.cli.options import PATH

if TYPE_CHECKING:
    from softvox.recognize.training import Checkpoint

_device = click.option("--device", default="auto", help="auto, cpu or cuda.")
_seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="INTEGER",
    default=0,
    help="The same seed gives the same result on the CPU.",
)


def _api() -> ModuleType:
    import softvox.recognize  # noqa: F401 (names a missing extra before anything else needs it)
    from softvox.api import recognize

    return recognize


def _caveat(is_inflated: bool) -> str:
    return ", inflated: not by patient" * is_inflated


def _notify(message: str) -> None:
    print("softvox:", message, file=sys.stderr)


@click.group(cls=ListingGroup, no_args_is_help=False)
def recognize() -> None:
    """Classify or group MR slices with the K-means CNN."""


@recognize.command()
@click.argument("data", type=PATH)
@click.option(
    "--output", "-o", type=PATH, required=True, help="The model to write; its report goes beside it."
)
@click.option("--epochs", type=int, help="Passes over the data. By default, set by its size.")
@click.option("--blocks", default=5, help="Convolution blocks, from 2 to 5.")
@click.option(
    "--centers", type=int, help="Centers of the K-means layer; 0 leaves it out. By default, 8 a class."
)
@click.option(
    "--mirror/--no-mirror",
    default=None,
    help="Train on mirror images too. By default, unless the classes depend on side.",
)
@click.option("--validation", default=0.15, help="The share of the slices to hold out.")
@_device
@_seed
@options.force
def train(
    data: Path,
    output: Path,
    epochs: int | None,
    blocks: int,
    centers: int | None,
    mirror: bool | None,
    validation: float,
    device: str,
    seed: int,
    force: bool,
) -> None:
    """Train a model, validated by patient. After a kill, the same command resumes.

    DATA: A folder of class folders, or a table with path, label and optionally patient.
    """
    last = time.monotonic()

    def show(checkpoint: "Checkpoint") -> None:
        nonlocal last
        loss, _, _, accuracy = checkpoint.history[-1]
        seconds, last = time.monotonic() - last, time.monotonic()
        print(
            f"epoch {len(checkpoint.history)}/{checkpoint.epochs}: training loss {loss:.3f}, "
            f"validation accuracy {accuracy:.3f}{_caveat(checkpoint.is_inflated)} ({seconds:.1f} s)",
            file=sys.stderr,
        )

    training, statement, report = _api().train(
        data,
        output,
        notify=_notify,
        on_epoch=show,
        force=force,
        n_blocks=blocks,
        n_centers=centers,
        epochs=epochs,
        mirror=mirror,
        validation_fraction=validation,
        device=device,
        seed=seed,
    )
    validation = training.validation
    (low, high), caveat = validation.interval, _caveat(validation.is_inflated)
    print(f"validation accuracy {validation.accuracy:.3f} (95% interval {low:.2f} to {high:.2f}){caveat}")
    for index, (name, row) in enumerate(zip(training.model.classes, validation.confusion, strict=True)):
        print(
            f"  {name}: "
            + (
                f"recall {row[index] / row.sum():.3f} of {row.sum()}{caveat}"
                if row.any()
                else "not validated"
            )
        )
    print(statement)
    print(f"wrote {output} and {report}")


@recognize.command()
@click.argument("model", type=PATH)
@click.argument("data", type=PATH)
@click.option("--output", "-o", type=PATH, required=True, help="The CSV table to write.")
@click.option(
    "--report", type=PATH, help="A page to write, with the nearest training slices. Needs --training."
)
@click.option("--training", type=PATH, help="The data that the model was trained on.")
@_device
@options.force
def predict(
    model: Path,
    data: Path,
    output: Path,
    report: Path | None,
    training: Path | None,
    device: str,
    force: bool,
) -> None:
    """Give each image a class, calibrated probabilities, and a mark if it is unfamiliar.

    MODEL: A model from `softvox recognize train`.

    DATA: A folder of images, a table with a path column, or one image.
    """
    classes, result = _api().predict(
        model, data, output, report=report, training_data=training, device=device, notify=_notify, force=force
    )
    for index, name in enumerate(classes):
        print(f"{name}: {(result.probabilities.argmax(axis=1) == index).sum()}")
    if result.unfamiliar.any():
        print(f"unfamiliar, so not to be trusted: {result.unfamiliar.sum()} of {len(result.unfamiliar)}")
    print(f"wrote {output}" + (f" and {report}" if report else ""))


@recognize.command()
@click.argument("data", type=PATH)
@click.option("-k", type=int, required=True, help="The number of groups.")
@click.option("--output", "-o", type=PATH, required=True, help="The folder for the table and contact sheet.")
@click.option("--model", type=PATH, help="Use this model's features.")
@_device
@_seed
@options.force
def group(data: Path, k: int, output: Path, model: Path | None, device: str, seed: int, force: bool) -> None:
    """Sort images into groups, without labels.

    DATA: A folder of images, a table with a path column, or one image.
    """
    groups = _api().group(data, k, output, model=model, device=device, seed=seed, notify=_notify, force=force)
    for number in range(1, groups.max() + 1):
        print(f"group {number}: {(groups == number).sum()} images")
    print(f"wrote {output / 'groups.csv'} and {output / 'contact_sheet.png'}")
