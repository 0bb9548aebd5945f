"""The recipe: what each network is shown, and how the clustering layer gets its first centers."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.random import Generator
from sklearn.cluster import KMeans

from training.layout import KINDS
from training.losses import Exercise, answer, as_exercise, finder_loss, labeller_loss
from training.networks import Labeller
from training.real import RealHead
from training.synthesis.scans import Frame, Overview, Synthesizer
from training.trainer import Course
from training.twins import draw_twin

MEDIAL, LATERAL, WIDE = (96, 80, 80), (64, 96, 96), (160, 128, 96)
OVERVIEW, WIDE_OVERVIEW = (64, 80, 64), (80, 96, 96)
_TWIN_SHARE = 0.32
_FIRST_TWIN_STEP = 300  # until then the teacher may still be settling


def draw_frame(random: Generator) -> Frame:
    return Frame.draw(MEDIAL, True, random) if random.uniform() < 0.6 else Frame.draw(LATERAL, False, random)


def labeller_course(
    synthesizer: Synthesizer, real: Sequence[RealHead], steps: int, rate: float, batch: int, seed: int
) -> Course:
    def draw(step: int, random: Generator) -> Exercise:
        # Small patches teach the most for the time. A few wide ones teach the context that a whole head has.
        frame = Frame.draw(WIDE, True, random) if step % 14 == 13 else draw_frame(random)
        # A step's scans are all real or all synthetic, so that they take equally long.
        if real and step >= _FIRST_TWIN_STEP and np.random.default_rng(step).uniform() < _TWIN_SHARE:
            return as_exercise(draw_twin(real, frame, random))
        return as_exercise(synthesizer.patch(frame, random))

    return Course(draw, labeller_loss, steps, rate, batch, seed)


def finder_course(synthesizer: Synthesizer, steps: int, rate: float, batch: int, seed: int) -> Course:
    def draw(step: int, random: Generator) -> Overview:
        return synthesizer.overview(WIDE_OVERVIEW if step % 5 == 4 else OVERVIEW, random)

    return Course(draw, finder_loss, steps, rate, batch, seed)


@torch.no_grad()
def seed_centers(
    network: Labeller, synthesizer: Synthesizer, numbers: Iterable[int], patches: int = 24
) -> None:
    """Set the centers of the kinds with these numbers, by K-means on their voxels' features."""
    random, points, kinds = np.random.default_rng(0), [], []
    for _ in range(patches):
        exercise = as_exercise(synthesizer.patch(draw_frame(random), random))
        points.append(answer(network, exercise).points.T.cpu())
        kinds.append(torch.from_numpy(exercise.kinds))
    everywhere, truth, centers = torch.cat(points), torch.cat(kinds), network.last.centers
    for kind in map(KINDS.index, numbers):
        own = everywhere[truth == kind]
        if len(own) >= len(centers):
            means = KMeans(len(centers), random_state=0).fit(own[:: len(own) // 5000 + 1]).cluster_centers_
            centers[:, kind] = torch.from_numpy(means)
