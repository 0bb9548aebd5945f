"""What each network is trained to lower, on one made-up scan."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from softvox.anatomy.layout import CORTEX, KINDS, LEFT, LESION, MASS, PLACE_UNIT, place_features
from softvox.recognize.device import fast_dtype, mixed_precision
from training.networks import CALM, ClusteringLayer, Finder, Labeller, to_cells
from training.synthesis.scans import Overview, Patch

_DICE_SLACK = 30.0  # voxels; keeps a kind that is nearly absent from a patch from ruling its loss
_EMPHASIS = np.array([{LESION: 3, MASS: 2, 4: 2, 17: 2}.get(kind, 1) for kind in KINDS], np.float32)
_PULL = 0.012  # draws features to their center, as K-means would


def _mixed_precision(device: torch.device) -> torch.autocast:
    return mixed_precision(device, fast_dtype(device) == torch.bfloat16)  # float16 would need loss scaling


def _send(array: NDArray, like: Tensor) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array)).to(like.device)


def patch_features(network: Labeller, patch: Patch) -> Tensor:
    """A row for each cell, in eight equal groups. Each is asked about just one voxel of its cells."""
    like = network.embed.weight
    places = _send(place_features(patch.corner, patch.image.shape), like)
    features = network.features(_send(patch.image, like), places).unflatten(0, (-1, 8))
    return features.transpose(0, 1).roll(patch.turn, 0)


def asked(volume: NDArray, turn: int, like: Tensor) -> Tensor:
    """The truth at the voxels that `patch_features` asks about."""
    cells = to_cells(_send(volume, like)).reshape(-1, 8, 8).roll(turn, 1)
    return cells.diagonal(dim1=1, dim2=2).T.flatten().long()


def labeller_loss(network: Labeller, patch: Patch) -> tuple[Tensor, Tensor]:
    """The loss, and each kind's overlap and size for a running Dice."""
    like = network.embed.weight
    with _mixed_precision(like.device):
        features = patch_features(network, patch).contiguous()
        points, regions = network.points(features), network.regions(CALM * features).float()
    truths = patch.kinds, patch.lobes, patch.on_right
    kinds, lobes, on_right = (asked(each, patch.turn, like) for each in truths)
    scores = network.last(points)
    log_chances = scores.log_softmax(0)
    chances, log_right = log_chances.exp(), log_chances.gather(0, kinds[None])[0]
    overlap = torch.zeros(len(KINDS), device=like.device).index_add(0, kinds, log_right.exp())
    # With squares below the line, Dice is lowest at honest probabilities, which soft volumes need.
    size = chances.square().sum(1) + kinds.bincount(minlength=len(KINDS))
    missed = (size - 2 * overlap) / (size + _DICE_SLACK)
    loss = 1.5 * (missed * _send(_EMPHASIS, like)).mean() - 2 * log_right.mean()
    if isinstance(network.last, ClusteringLayer):
        loss = loss - _PULL * scores.gather(0, kinds[None]).mean()

    sides = regions[..., :8].diagonal(dim1=0, dim2=2).T.flatten()
    has_side, cortex = kinds >= KINDS.index(LEFT[0]), kinds == KINDS.index(CORTEX)
    wrong_side = functional.binary_cross_entropy_with_logits(sides, on_right.float(), has_side.float())
    lobe_scores = regions.flatten(0, 1)[cortex, 8:]
    wrong_lobe = functional.cross_entropy(lobe_scores, lobes[cortex], reduction="sum") / len(kinds)
    in_lobe = (lobe_scores.argmax(1) == lobes[cortex]).sum()
    tally = torch.stack([torch.cat([2 * overlap, in_lobe[None]]), torch.cat([size, cortex.sum()[None]])])
    return loss + 0.5 * wrong_side + 0.8 * wrong_lobe, tally.detach()


def finder_loss(network: Finder, overview: Overview) -> tuple[Tensor, Tensor]:
    """The loss, and tallies for the mask's Dice and the places' error in millimeters."""
    like = network.answer.weight
    with _mixed_precision(like.device):
        answers = network(_send(overview.image, like))
    inside, places = _send(overview.inside, like).flatten(), _send(overview.places, like).flatten(1).T
    misses = ((answers[:, 1:] * PLACE_UNIT - places).square().sum(1) + 1).sqrt() @ inside
    wrong_mask = functional.binary_cross_entropy_with_logits(answers[:, 0], inside)
    found = answers[:, 0].sigmoid()
    tally = torch.stack([2 * found @ inside, misses, found @ found + inside @ inside, inside.sum()])
    return 5 * wrong_mask + misses / (inside.sum() + 200) / 15, tally.detach().view(2, 2)
