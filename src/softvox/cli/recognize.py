"""softvox recognize: train a classifier of slices, apply it, or group slices without labels."""

import sys
import time
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

import typer

from softvox.cli.options import Force

if TYPE_CHECKING:
    from softvox.recognize.training import Checkpoint

app = typer.Typer(name="recognize", help="Classify or group MR slices with the K-means CNN.")

Images = Annotated[Path, typer.Argument(help="A folder of images, a table with a path column, or one image.")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result on the CPU.")
]


def _api() -> ModuleType:
    import softvox.recognize  # noqa: F401 (names a missing extra before anything else needs it)
    from softvox.api import recognize

    return recognize


def _caveat(is_inflated: bool) -> str:
    return ", inflated: not by patient" * is_inflated


def _notify(message: str) -> None:
    print("softvox:", message, file=sys.stderr)


@app.command()
def train(
    data: Annotated[
        Path,
        typer.Argument(help="A folder of class folders, or a table with path, label and optionally patient."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model to write; its report goes beside it.")
    ],
    epochs: Annotated[
        int | None, typer.Option(help="Passes over the data. By default, set by its size.")
    ] = None,
    blocks: Annotated[int, typer.Option(help="Convolution blocks, from 2 to 5.")] = 5,
    centers: Annotated[
        int | None, typer.Option(help="Centers of the K-means layer; 0 leaves it out. By default, 8 a class.")
    ] = None,
    mirror: Annotated[
        bool | None,
        typer.Option(help="Train on mirror images too. By default, unless the classes depend on side."),
    ] = None,
    validation: Annotated[float, typer.Option(help="The share of the slices to hold out.")] = 0.15,
    device: Device = "auto",
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Train a model, validated by patient. After a kill, the same command resumes."""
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


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A model from `softvox recognize train`.")],
    data: Images,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV table to write.")],
    report: Annotated[
        Path | None, typer.Option(help="A page to write, with the nearest training slices. Needs --training.")
    ] = None,
    training: Annotated[Path | None, typer.Option(help="The data that the model was trained on.")] = None,
    device: Device = "auto",
    force: Force = False,
) -> None:
    """Give each image a class, calibrated probabilities, and a mark if it is unfamiliar."""
    classes, result = _api().predict(
        model, data, output, report=report, training_data=training, device=device, notify=_notify, force=force
    )
    for index, name in enumerate(classes):
        print(f"{name}: {(result.probabilities.argmax(axis=1) == index).sum()}")
    if result.unfamiliar.any():
        print(f"unfamiliar, so not to be trusted: {result.unfamiliar.sum()} of {len(result.unfamiliar)}")
    print(f"wrote {output}" + (f" and {report}" if report else ""))


@app.command()
def group(
    data: Images,
    k: Annotated[int, typer.Option("-k", help="The number of groups.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the table and contact sheet.")
    ],
    model: Annotated[Path | None, typer.Option(help="Use this model's features.")] = None,
    device: Device = "auto",
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Sort images into groups, without labels."""
    groups = _api().group(data, k, output, model=model, device=device, seed=seed, notify=_notify, force=force)
    for number in range(1, groups.max() + 1):
        print(f"group {number}: {(groups == number).sum()} images")
    print(f"wrote {output / 'groups.csv'} and {output / 'contact_sheet.png'}")
