"""What each network is trained to lower, on one scan."""

from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from softvox.anatomy.engine.body import fold
from softvox.recognize.device import fast_dtype, mixed_precision
from training.layout import CORTEX, KINDS, LAYOUT, LEFT, LESION, MASS, kinds_of
from training.networks import Answers, ClusteringLayer, Finder, Labeller, asked, to_cells
from training.real import ALLOWED, Advice
from training.synthesis.scans import Overview, Patch
from training.twins import Twin

_Example = TypeVar("_Example", bound=tuple)
_DICE_SLACK = 30.0  # voxels; keeps a kind that is nearly absent from a patch from ruling its loss
_EMPHASIS = np.ones(len(KINDS), np.float32)
_EMPHASIS[[MASS, *kinds_of("Lateral-Ventricle")]], _EMPHASIS[[LESION, *kinds_of("Hippocampus")]] = 2, 3
_SKULL_WEIGHT = 12.0
_PULL = 0.012  # draws features to their center, as K-means would


class Exercise(NamedTuple):
    """A patch as the labeller is shown it, and its truth at the voxels that are asked about.

    Its arrays are NumPy's until they are `sent`.
    """

    turn: int
    image: Any
    places: Any
    kinds: Any
    sides: Any
    membranes: Any
    lobes: Any
    original: Any = None  # of a twin
    advice: Any = None


class _Truth(NamedTuple):
    """Probabilities at the voxels that are asked about."""

    kinds: Tensor  # (kinds, voxels)
    sides: Tensor
    membranes: Tensor
    lobes: Tensor  # (voxels, lobes)


def _mixed_precision(device: torch.device) -> torch.autocast:
    return mixed_precision(device, fast_dtype(device) == torch.bfloat16)  # float16 would need loss scaling


def sent(example: _Example, device: torch.device) -> _Example:
    """An `Exercise` or an `Overview` with tensors for its arrays."""
    parts = (torch.from_numpy(each).to(device) if isinstance(each, np.ndarray) else each for each in example)
    return type(example)(*parts)


@cache
def _tables(device: torch.device) -> tuple[Tensor, Tensor]:
    """Each kind's emphasis, and its log odds under each advice."""
    return torch.from_numpy(_EMPHASIS).to(device), torch.from_numpy(np.log(ALLOWED.T)).to(device)


@cache
def _asked_voxels(shape: tuple[int, ...], spans_midline: bool, turn: int) -> NDArray:
    voxels = np.arange(np.prod(shape)).reshape(shape)
    return asked(to_cells(torch.from_numpy(fold(voxels) if spans_midline else voxels[None])), turn).numpy()


def at_asked(volume: NDArray, patch: Patch) -> NDArray:
    return volume.take(_asked_voxels(volume.shape, patch.frame.spans_midline, patch.turn))


def as_exercise(patch: Patch) -> Exercise:
    def halves(volume: NDArray) -> NDArray:
        return np.ascontiguousarray(fold(volume) if patch.frame.spans_midline else volume[None])

    corner, shape = patch.frame.corner, patch.frame.shape
    in_right_half = corner[0] + np.arange(shape[0]) >= LAYOUT.grid_shape[0] / 2
    truth = patch.kinds, patch.on_right ^ in_right_half[:, None, None], patch.membranes, patch.lobes
    return Exercise(
        patch.turn,
        halves(patch.image),
        halves(LAYOUT.place_features(corner, shape)),
        *(at_asked(each, patch) for each in truth),
        *((halves(patch.original), at_asked(patch.advice, patch)) if isinstance(patch, Twin) else ()),
    )


def answer(network: Labeller, exercise: Exercise) -> Answers:
    device = network.embed.weight.device
    exercise = sent(exercise, device)
    with _mixed_precision(device):
        return network(exercise.image, exercise.places, exercise.turn)


def _known(exercise: Exercise) -> _Truth:
    kinds, lobes = exercise.kinds.long(), functional.one_hot(exercise.lobes.long(), len(LAYOUT.lobes))
    certain = torch.zeros(len(KINDS), len(kinds), device=kinds.device).scatter_(0, kinds[None], 1)
    return _Truth(certain, exercise.sides.float(), exercise.membranes, lobes.float())


@torch.no_grad()
def _taught(teacher: Labeller, twin: Exercise, own: Tensor) -> _Truth:
    """The teacher's reading of the original scan, within what is known of it."""
    answers, advice = answer(teacher, twin._replace(image=twin.original)), twin.advice.long()
    kinds = (teacher.last(answers.points) + _tables(own.device)[1][:, advice]).softmax(0)
    kinds = torch.where(advice == Advice.TOLD, _known(twin).kinds, kinds)
    kinds = torch.where(advice == Advice.UNKNOWN, own, kinds)
    return _Truth(kinds, answers.sides.sigmoid(), answers.membranes.sigmoid(), answers.lobes.softmax(1))


def labeller_loss(network: Labeller, teacher: Labeller, exercise: Exercise) -> tuple[Tensor, Tensor]:
    """The loss, and tallies for each kind's Dice and for the lobes."""
    exercise = sent(exercise, network.embed.weight.device)
    answers = answer(network, exercise)
    scores = network.last(answers.points)
    log_posteriors = scores.log_softmax(0)
    posteriors = log_posteriors.clamp(min=-30).exp()  # what is smaller would be slow to multiply
    truth = _known(exercise) if exercise.advice is None else _taught(teacher, exercise, posteriors.detach())
    count, overlap = scores.shape[1], (posteriors * truth.kinds).sum(1)
    # With squares below the line, Dice is lowest at honest probabilities, which soft volumes need.
    size = posteriors.square().sum(1) + truth.kinds.square().sum(1)
    missed = (size - 2 * overlap) / (size + _DICE_SLACK)
    loss = (
        1.5 * (missed * _tables(scores.device)[0]).mean() - 2 * (log_posteriors * truth.kinds).sum() / count
    )
    if isinstance(network.last, ClusteringLayer):
        loss = loss - _PULL * scores.gather(0, truth.kinds.max(0, keepdim=True).indices).mean()

    # Half a millimeter of the skull's inside is 2% of its volume, and hardly shows in a Dice.
    loss = loss + _SKULL_WEIGHT * (posteriors[0] - truth.kinds[0]).square().mean()
    cross_entropy = functional.binary_cross_entropy_with_logits
    cortex, has_side = truth.kinds[CORTEX], truth.kinds[-len(LEFT) :].sum(0)
    loss = loss + 0.5 * cross_entropy(answers.sides, truth.sides, has_side)
    loss = loss + 0.7 * cross_entropy(answers.membranes, truth.membranes, 1 - truth.kinds[0])
    log_lobes = answers.lobes.T.log_softmax(0)
    loss = loss - 1.2 * (log_lobes * truth.lobes.T).sum(0) @ cortex / count
    in_lobe = torch.stack([(log_lobes.detach().exp() * truth.lobes.T).sum(0) @ cortex, cortex.sum()])
    tally = torch.column_stack([torch.stack([2 * overlap, size]), in_lobe])
    return loss, tally.detach()


def finder_loss(network: Finder, _teacher: Finder, overview: Overview) -> tuple[Tensor, Tensor]:
    """The loss, and tallies for the mask's Dice and the places' error in millimeters."""
    device = network.answer.weight.device
    image, inside, places = map(torch.as_tensor, sent(overview, device))
    with _mixed_precision(device):
        answers = network(image)
    inside, places = inside.flatten(), places.flatten(1).T
    misses = ((answers[:, 1:] * LAYOUT.place_unit - places).square().sum(1) + 1).sqrt() @ inside
    wrong_mask = functional.binary_cross_entropy_with_logits(answers[:, 0], inside)
    found = answers[:, 0].sigmoid()
    tally = torch.stack([2 * found @ inside, misses, found @ found + inside @ inside, inside.sum()])
    return 5 * wrong_mask + misses / (inside.sum() + 200) / 15, tally.detach().view(2, 2)
