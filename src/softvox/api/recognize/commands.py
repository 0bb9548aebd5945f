"""Training, predicting and grouping, from paths to files."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from softvox.api.recognize.slice_set import SliceSet, load_slices
from softvox.errors import InputError, Option
from softvox.io.atomic import check_outputs
from softvox.io.delimited import delimited_bytes
from softvox.io.model_file import model_bytes, read_model
from softvox.io.outputs import Outputs, file_fingerprint, fingerprint
from softvox.io.slices.listing import list_slices
from softvox.recognize import KMeansCNNClassifier, grouping, training
from softvox.recognize.calibrated_model import Model, Recognition
from softvox.recognize.device import choose_device
from softvox.report.contact_sheet import contact_sheet
from softvox.report.recognize import prediction_report, split_statement, training_report

Notify = Callable[[str], None]

_SHEET = "contact_sheet.png"
_RESULT_SUFFIXES = (".csv", ".tsv", ".html", ".safetensors")


class Trained(NamedTuple):
    training: training.Training
    statement: str  # what the validation figures mean
    report: Path


def _ignore(_: Any) -> None:
    pass


def train(
    data: str | Path,
    output: str | Path,
    *,
    notify: Notify = _ignore,
    on_epoch: Callable[[training.Checkpoint], None] = _ignore,
    force: bool = False,
    **settings: Any,
) -> Trained:
    """Write a model and, beside it, its report.

    A checkpoint lies beside the model until the end, and the same call takes it up after a kill.

    Parameters
    ----------
    data, output : class folders or a table of slices, and the model file to write.
    notify, on_epoch : get each notice as text, and each epoch's checkpoint.
    force : replace files that are not unedited results of these slices.
    settings : `seed`, and the other parameters of `KMeansCNNClassifier`.

    Examples
    --------
    >>> train("slices", "trial.safetensors", epochs=2).report.name
    'trial_report.html'
    """
    data, output = Path(data), Path(output)
    check_outputs([output])
    report, stash = (
        output.with_name(f"{output.stem}_report.html"),
        output.with_name(f"{output.name}.checkpoint"),
    )
    found, inputs = _load(data, [output, report, stash], notify, labelled=True)
    outputs = Outputs([output, report, stash], found.fingerprint(labelled=True), inputs, force)
    outputs.check()
    patients, source = found.patients()
    resume = _read_checkpoint(stash, notify)

    def keep(checkpoint: training.Checkpoint) -> None:
        nonlocal resume
        if resume:
            same = resume.fingerprint == checkpoint.fingerprint
            notify(
                f"resumed after epoch {len(resume.history)}"
                if same
                else f"started afresh: {stash} was for other data or options"
            )
            resume = None
        description = checkpoint._asdict()
        state = description.pop("state")
        outputs.write({stash: model_bytes("checkpoint", description, state)})
        on_epoch(checkpoint)

    result = training.train(found.slices, found.labels, patients, resume=resume, on_epoch=keep, **settings)
    statement = split_statement(result.validation, source)
    page = training_report(output.name, result, found.labels, statement, found.left_out)
    outputs.write({report: page, output: model_bytes("model", *result.model.to_parts())})
    stash.unlink(missing_ok=True)
    return Trained(result, statement, report)


def predict(
    model: str | Path,
    data: str | Path,
    output: str | Path,
    *,
    report: str | Path | None = None,
    training_data: str | Path | None = None,
    device: str = "auto",
    notify: Notify = _ignore,
    force: bool = False,
) -> tuple[list[Any], Recognition]:
    """Write a table of predictions; give the classes, and the results in the order of the table's rows.

    Parameters
    ----------
    model, data, output : the model file, the slices, and the table to write.
    report, training_data : a page to write, and the slices to show on it, since a model holds no image.
    device, notify, force : as for `train`.

    Examples
    --------
    >>> classes, result = predict("tumors.safetensors", "slices", "predictions.csv")
    """
    if (report is None) != (training_data is None):
        raise InputError(
            (
                "expected ",
                Option("report"),
                " and ",
                Option("training_data"),
                " together: a model holds no training slice to show",
            ),
            parameter="report" if report is None else "training_data",
        )
    outputs = [Path(path) for path in (output, report) if path is not None]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError(f"expected two outputs, but the table and the report are both {output}")
    check_outputs(outputs, [Path(model)])
    trained = _read(model, device)
    found, inputs = _load(Path(data), outputs, notify)
    source = fingerprint(file_fingerprint(Path(model)), found.fingerprint())
    destination = Outputs(outputs, source, inputs, force)
    destination.check()
    result = trained.recognize(found.slices)
    rows = [
        [name, trained.classes[shares.argmax()], *(f"{share:.7f}" for share in shares), str(odd).lower()]
        for name, shares, odd in zip(found.names, result.probabilities, result.unfamiliar, strict=True)
    ]
    header = ["path", "prediction", *(f"p_{name}" for name in trained.classes), "unfamiliar"]
    files = {outputs[0]: delimited_bytes(header, rows, "\t" if outputs[0].suffix.lower() == ".tsv" else ",")}
    if training_data is not None:
        known, shown = _load(Path(training_data), outputs, notify, labelled=True)
        destination = replace(destination, inputs=[*inputs, *shown])
        files[outputs[1]] = prediction_report(
            trained.classes,
            result,
            list(zip(found.names, found.slices, strict=True)),
            list(zip(known.names, known.labels, known.slices, strict=True)),
            trained.recognize(known.slices).features,
            found.left_out,
        )
    destination.write(files)
    return trained.classes, result


def group(
    data: str | Path,
    n_groups: int,
    output: str | Path,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    seed: int = 0,
    notify: Notify = _ignore,
    force: bool = False,
) -> np.ndarray:
    """Write `groups.csv` and `contact_sheet.png` in the folder `output`; give each row's group, from 1.

    Parameters
    ----------
    data, n_groups, output : the slices, the number of groups, and the folder.
    model : a model file, to group by its features.
    device, seed, notify, force : as for `train`.

    Examples
    --------
    >>> int(group("slices", 2, "groups").max())
    2
    """
    table, sheet = Path(output, "groups.csv"), Path(output, _SHEET)
    trained = None
    if model is not None:
        check_outputs([table, sheet], [Path(model)])
        trained = _read(model, device)
    found, inputs = _load(Path(data), [table, sheet], notify)
    outputs = Outputs([table, sheet], found.fingerprint(), inputs, force)
    outputs.check()
    groups, distances = grouping.group(found.slices, n_groups, trained, seed)
    rows = zip(found.names, groups + 1, (f"{distance:.4f}" for distance in distances), strict=True)
    contents = {
        table: delimited_bytes(["path", "group", "distance"], rows),
        sheet: contact_sheet(found.slices, groups, distances),
    }
    outputs.write(contents)
    return groups + 1


def save_classifier(classifier: KMeansCNNClassifier, path: str | Path, *, force: bool = False) -> None:
    """Write the file that `softvox recognize predict` and `load_classifier` read.

    Parameters
    ----------
    classifier, path : a fitted `KMeansCNNClassifier`, and the file to write.
    force : replace a file that holds anything but this very model.

    Examples
    --------
    >>> from softvox.api.recognize import load_classifier
    >>> save_classifier(load_classifier("tumors.safetensors"), "copy.safetensors")
    """
    check_is_fitted(classifier)
    path, content = Path(path), model_bytes("model", *classifier.model_.to_parts())
    if not (path.is_file() and path.read_bytes() == content):
        Outputs([path], fingerprint(content), force=force).write({path: content}, recorded=False)


def load_classifier(path: str | Path, device: str = "auto") -> KMeansCNNClassifier:
    """The fitted `KMeansCNNClassifier` in a model file.

    Parameters
    ----------
    path, device : the model file, and "auto", "cpu" or "cuda".

    Examples
    --------
    >>> classifier = load_classifier("tumors.safetensors", device="cpu")
    """
    model = _read(path, device)
    classifier = KMeansCNNClassifier(
        len(model.network.blocks), n_centers=model.network.n_centers, mirror=model.mirror, device=device
    )
    classifier.model_ = model
    return classifier


def _read(path: str | Path, device: str) -> Model:
    return Model.from_parts(*read_model(Path(path), "model"), choose_device(device))


def _load(
    data: Path, outputs: list[Path], notify: Notify, *, labelled: bool = False
) -> tuple[SliceSet, list[Path]]:
    """The slices, and the files that they came from, none of which may be an output."""
    entries = list_slices(data, labelled=labelled)
    if data.is_dir():  # It may hold the results of the last run, which are to be replaced and not read.
        own = {path.resolve() for path in outputs if path.suffix in _RESULT_SUFFIXES or path.name == _SHEET}
        names = {path.name for path in own}
        entries = [
            entry for entry in entries if entry.file.name not in names or entry.file.resolve() not in own
        ]
    inputs = [data, *(entry.file for entry in entries)]
    check_outputs(outputs, inputs)
    found = load_slices(data, entries, labelled=labelled)
    for line in found.left_out:
        notify(f"left out {line}")
    return found, inputs


def _read_checkpoint(path: Path, notify: Notify) -> training.Checkpoint | None:
    if path.exists():
        with suppress(InputError):
            description, state = read_model(path, "checkpoint")
            return training.Checkpoint(**description, state=state)
        notify(f"starting afresh: {path} is damaged")
    return None
