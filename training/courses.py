"""The recipe: what each network is shown, and how the clustering layer gets its first centers."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from sklearn.cluster import KMeans

from softvox.anatomy.layout import CENTERS_PER_KIND, KINDS, place_features
from training.losses import asked, finder_loss, labeller_loss, patch_features
from training.networks import Finder, Labeller
from training.synthesis.scans import Overview, Patch, Studio
from training.trainer import Course

PATCH, WIDE_PATCH = (80, 96, 80), (144, 128, 112)
OVERVIEW, WIDE_OVERVIEW = (64, 80, 64), (80, 96, 96)


def labeller_course(studio: Studio, steps: int, rate: float, batch: int, seed: int) -> Course:
    def draw(step: int, random: Generator) -> Patch:
        # Small patches teach the most for the time. A few wide ones teach the context that a whole head has.
        return studio.patch(WIDE_PATCH if step % 12 == 11 else PATCH, random)

    return Course(draw, labeller_loss, steps, rate, batch, seed)


def finder_course(studio: Studio, steps: int, rate: float, batch: int, seed: int) -> Course:
    def draw(step: int, random: Generator) -> Overview:
        return studio.overview(WIDE_OVERVIEW if step % 5 == 4 else OVERVIEW, random)

    return Course(draw, finder_loss, steps, rate, batch, seed)


def example_runs(
    network: Finder | Labeller, studio: Studio, count: int = 12
) -> Iterator[Callable[[], object]]:
    """Calls of the network on made-up scans, by which its integers are scaled."""
    random, like = np.random.default_rng(0), next(network.parameters())
    for _ in range(count):
        if isinstance(network, Finder):
            inputs = [studio.overview(OVERVIEW, random).image]
        else:
            patch = studio.patch(PATCH, random)
            inputs = [patch.image, place_features(patch.corner, PATCH)]
        yield partial(network, *(torch.from_numpy(each).to(like) for each in inputs))


@torch.no_grad()
def seed_centers(network: Labeller, studio: Studio, patches: int = 24) -> None:
    """Set each kind's centers by K-means on its voxels' features. Training then refines them."""
    random, points, kinds = np.random.default_rng(0), [], []
    for _ in range(patches):
        patch = studio.patch(PATCH, random)
        points.append(network.points(patch_features(network, patch)).T.cpu())
        kinds.append(asked(patch.kinds, patch.turn, points[-1]))
    everywhere, truth = torch.cat(points), torch.cat(kinds)
    for kind in range(len(KINDS)):
        own = everywhere[truth == kind]
        if len(own) >= CENTERS_PER_KIND:
            means = (
                KMeans(CENTERS_PER_KIND, random_state=0).fit(own[:: len(own) // 5000 + 1]).cluster_centers_
            )
            network.last.centers[:, kind] = torch.from_numpy(means)
