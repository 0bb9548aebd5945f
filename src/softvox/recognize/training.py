"""From labelled slices to a calibrated model, and an honest figure for it."""

import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
import torch

from softvox import __version__
from softvox.errors import InputError, Option
from softvox.recognize.calibrated_model import Model, fit_temperature, read
from softvox.recognize.cnn import WIDTHS, KMeansCNN
from softvox.recognize.device import choose_device
from softvox.recognize.familiarity import Familiarity
from softvox.recognize.mirror import mirror_keeps_class
from softvox.recognize.prepare import Slices
from softvox.recognize.split import hold_out, near_duplicate_groups
from softvox.recognize.trainer import BATCH, SIDES, Trainer
from softvox.recognize.validation import Validation

EPOCHS = 70
_FEWEST_STEPS = 200
_SLICES_PER_CENTER = 4


class Checkpoint(NamedTuple):
    """Where a training stands after an epoch."""

    fingerprint: str  # of the data and the settings
    epochs: int
    history: list[list[float]]  # for each epoch: training loss and accuracy, validation loss and accuracy
    state: dict[str, np.ndarray]
    is_inflated: bool = False  # as in `Validation`


@dataclass(frozen=True)
class Training:
    model: Model
    validation: Validation
    history: np.ndarray


def train(
    slices: Slices,
    labels: np.ndarray,
    patients: np.ndarray | None = None,
    *,
    n_blocks: int = 5,
    n_centers: int | None = None,
    epochs: int | None = None,
    mirror: bool | None = None,
    validation_fraction: float = 0.15,
    device: str = "auto",
    seed: int = 0,
    resume: Checkpoint | None = None,
    on_epoch: Callable[[Checkpoint], None] = lambda checkpoint: None,
) -> Training:
    """Train on some patients and validate on the rest. None leaves a setting to be derived from the data.

    `resume` is used only if it comes from the same data and settings, and then changes no bit of the result.
    """
    _check_settings(n_blocks, n_centers, epochs, validation_fraction, seed)
    where = choose_device(device)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"expected two or more classes, got one class, {classes[0]}", "add another's images")
    groups = (
        near_duplicate_groups(slices, codes)
        if patients is None
        else np.unique(patients, return_inverse=True)[1]
    )
    held = hold_out(codes, groups, validation_fraction, seed)
    if not held.any():
        kind = "unlike images" if patients is None else "patients"
        raise InputError(
            f"expected two or more {kind} in a class, so that some can validate the model", "add more"
        )
    seen, seen_codes = slices[~held], codes[~held]

    if mirror is None:
        mirror = mirror_keeps_class(seen, seen_codes, groups[~held])
    if n_centers is None:
        n_centers = max(len(classes), min(8 * len(classes), len(seen) // _SLICES_PER_CENTER))
    if n_centers and not len(classes) <= n_centers <= len(seen):
        raise InputError(
            f"expected 0 centers, or from {len(classes)} to {len(seen)}, got {n_centers}",
            parameter="n_centers",
        )
    epochs = epochs or max(EPOCHS, math.ceil(_FEWEST_STEPS / math.ceil(len(seen) / BATCH)))
    settings = f"{__version__} {n_blocks} {n_centers} {epochs} {mirror} {seed}"
    fingerprint = _fingerprint(settings, slices, codes, held)

    training_set, validation_set = (
        (torch.from_numpy(slices[part]).to(where), torch.from_numpy(codes[part]).to(where))
        for part in (~held, held)
    )
    with _seeded(seed, 0, where):
        trainer = Trainer(KMeansCNN(len(classes), n_blocks, n_centers), *training_set, epochs, mirror)
    history = []
    if resume and resume.fingerprint == fingerprint:
        history = list(resume.history)
        trainer.restore(resume.state, len(history))
    while trainer.done < epochs:
        with _seeded(seed, trainer.done + 1, where):
            history.append([*trainer.run_epoch(seed), *trainer.score(*validation_set)])
        on_epoch(Checkpoint(fingerprint, epochs, list(history), trainer.state(), patients is None))

    model = _calibrate(trainer.network, classes, mirror, seen, seen_codes, slices[held], codes[held])
    probabilities = model.recognize(slices[held]).probabilities
    validation = Validation(held, codes[held], groups[held], probabilities, patients is None)
    return Training(model, validation, np.array(history))


def _check_settings(
    n_blocks: int, n_centers: int | None, epochs: int | None, fraction: float, seed: int
) -> None:
    for name, value, low, high in [
        ("n_blocks", n_blocks, 2, len(WIDTHS)),
        ("n_centers", n_centers, 0, 4096),
        ("epochs", epochs, 1, 100_000),
        ("seed", seed, 0, 2**32 - 1),
    ]:
        if value is not None and not (isinstance(value, Integral) and low <= value <= high):
            raise InputError(
                (f"expected a whole number from {low} to {high} for ", Option(name), f", got {value!r}"),
                parameter=name,
            )
    if not 0 < fraction <= 0.5:
        raise InputError(
            f"expected a validation fraction above 0 and up to 0.5, got {fraction}",
            parameter="validation_fraction",
        )


def _fingerprint(settings: str, *arrays: np.ndarray) -> str:
    digest = hashlib.sha256(settings.encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


@contextmanager
def _seeded(seed: int, epoch: int, device: torch.device) -> Iterator[None]:
    """Seed each epoch afresh, so that resuming needs no generator's state. The caller's is kept."""
    value = int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0])
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []), torch.enable_grad():
        torch.default_generator.manual_seed(value)
        if device.type == "cuda":
            torch.cuda.manual_seed(value)
        yield


def _calibrate(
    network: KMeansCNN,
    classes: np.ndarray,
    mirror: bool,
    seen: Slices,
    seen_codes: np.ndarray,
    unseen: Slices,
    unseen_codes: np.ndarray,
) -> Model:
    known, new = (read(network, slices, SIDES[-1], mirror) for slices in (seen, unseen))
    members = seen_codes
    if network.kmeans:
        features = torch.from_numpy(known.features).to(network.kmeans.centers.device)
        members = torch.cdist(features, network.kmeans.centers.detach()).argmin(1).cpu().numpy()
    familiarity = Familiarity.fit(known.responses, members, new.responses)
    return Model(
        network, classes.tolist(), SIDES[-1], mirror, fit_temperature(new.logits, unseen_codes), familiarity
    )
