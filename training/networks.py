"""The two networks, in torch. `softvox.anatomy` runs the same layers with its own kernels.

An image is a batch of one, or of a folded image's two halves, which see each other across the midline.
"""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import conv3d, relu

from softvox.anatomy.layout import Layout
from training.layout import LAYOUT

HIDDEN, EMBEDDED = 32, 16
# The body's values are large. These gains let the small layers around it learn at its pace.
CALM, LOUD = 1 / 4, 8


def to_cells(volumes: Tensor) -> Tensor:
    """(n, x, y, z) voxels as (n, x/2, y/2, z/2, 8): the networks work on cells of 2×2×2 voxels."""
    x, y, z = (side // 2 for side in volumes.shape[1:])
    return volumes.reshape(-1, x, 2, y, 2, z, 2).permute(0, 1, 3, 5, 2, 4, 6).reshape(-1, x, y, z, 8)


def _as_rows(batch: Tensor) -> Tensor:
    return batch.movedim(1, -1).flatten(0, -2)


class Convolution(nn.Conv3d):
    def __init__(self, inputs: int, outputs: int, bias: bool) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=bias)

    def forward(self, halves: Tensor) -> Tensor:
        if len(halves) == 1:
            return super().forward(halves)
        cells = halves.movedim(1, -1)
        across = cells[:, -1:].flip(0)
        joined = torch.cat([torch.zeros_like(across), cells, across], 1).movedim(-1, 1)
        return conv3d(joined, self.weight, self.bias, padding=(0, 1, 1))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(width, width, True), Convolution(width, width, False)
        nn.init.zeros_(self.second.weight)

    def forward(self, stream: Tensor) -> Tensor:
        return self.second(self.first(relu(stream)).relu_()).add_(stream)


class Body(nn.Module):
    """A residual U-Net of four levels. It has no normalization, so a part gives what the whole would."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.stem, self.entry = Convolution(8, widths[0], True), Convolution(widths[0], widths[0], False)
        self.down = nn.ModuleList(
            nn.Conv3d(fine, coarse, 2, 2, bias=False) for fine, coarse in pairwise(widths)
        )
        self.encode = nn.ModuleList(map(Residual, widths[1:]))
        self.bottom = Residual(widths[-1])
        self.up = nn.ModuleList(
            nn.ConvTranspose3d(coarse, fine, 2, 2, bias=False) for fine, coarse in pairwise(widths)
        )
        self.decode = nn.ModuleList(map(Residual, widths[:-1]))

    def forward(self, image: Tensor, position: Tensor | float = 0) -> tuple[Tensor, Tensor, Tensor]:
        """Rows of each cell's deep features, its first layer's features and its voxels."""
        voxels = to_cells(3 * image - 1.5).movedim(-1, 1)
        edges = self.stem(voxels).relu_()
        skips = [self.entry(edges).add_(edges)]
        for level, (down, encode) in enumerate(zip(self.down, self.encode, strict=True)):
            stream = down(skips[-1])
            skips.append(encode(stream.add_(position) if level == 0 else stream))
        stream = self.bottom(skips.pop())
        for up, decode in zip(reversed(self.up), reversed(self.decode), strict=True):
            stream = decode(up(stream).add_(skips.pop()))
        return _as_rows(stream), _as_rows(edges), _as_rows(voxels).to(stream.dtype)


class Finder(nn.Module):
    """For each cell of a field of view: the odds that it is in the skull, and its place in MNI space."""

    def __init__(self) -> None:
        super().__init__()
        self.body = Body((16, 32, 48, 64))
        self.answer = nn.Linear(16, 4)

    def forward(self, image: Tensor) -> Tensor:
        deep = self.body(image[None])[0].float()
        with torch.autocast(image.device.type, enabled=False):
            return self.answer(CALM * deep)


class ClusteringLayer(nn.Module):
    """A voxel goes softly to the kind with the nearest center."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.centers = nn.Parameter(torch.randn(layout.centers_per_kind, len(layout.left), EMBEDDED))

    def forward(self, points: Tensor) -> Tensor:
        """(kinds, points) of minus half the squared distance, from (features, points)."""
        centers = self.centers.flatten(0, 1)
        closeness = torch.addmm(-0.5 * centers.square().sum(1, keepdim=True), centers, points)
        # Its gradient is quicker than that of torch's own maximum.
        nearest = reduce(lambda best, other: best + relu(other - best), closeness.chunk(len(self.centers)))
        return nearest - 0.5 * points.square().sum(0)


class Answers(NamedTuple):
    """For one voxel of each cell. All but the first are log odds."""

    points: Tensor  # (embedded, cells), for the clustering layer
    sides: Tensor  # of belonging to the other half
    membranes: Tensor
    lobes: Tensor  # (cells, lobes)


def asked(cells: Tensor, turn: int) -> Tensor:
    """From (..., 8), the value at the one voxel of each cell that `Labeller` answers for on this turn."""
    return cells.reshape(-1, 8, 8).roll(turn, 1).diagonal(dim1=1, dim2=2).T.flatten()


class Spread(nn.Linear):
    """From a cell's features to each of its voxels'. Group i of (8, cells, features) gives only voxel i."""

    def forward(self, groups: Tensor) -> Tensor:
        weight, bias = (each.unflatten(0, (8, -1)) for each in (self.weight, self.bias))
        return torch.baddbmm(bias[:, None], groups, weight.mT)


class Labeller(nn.Module):
    """For each voxel of a straightened brain: its kind, side, lobe and membranes."""

    def __init__(self, layout: Layout = LAYOUT) -> None:
        super().__init__()
        self.layout, widths = layout, (32, 64, 128, 128)
        joined = 2 * widths[0] + 8
        self.body = Body(widths)
        self.position = nn.Linear(16, widths[1], bias=False)
        self.spread = Spread(joined, 8 * HIDDEN)
        self.embed = nn.Linear(HIDDEN, EMBEDDED, bias=False)
        self.last = ClusteringLayer(layout)
        self.regions = nn.Linear(joined, 8 + len(layout.lobes))  # each voxel's side, then the lobes
        self.membranes = nn.Linear(joined, 8)
        for silent in (self.position, self.membranes):  # at first they disturb nothing
            nn.init.zeros_(silent.weight)

    def forward(self, image: Tensor, places: Tensor, turn: int) -> Answers:
        """The cells fall into eight groups, each asked about one of its voxels, which `turn` rotates."""
        fine = self.body(image, self.position(LOUD * places).movedim(-1, 1))
        groups = torch.cat(fine, 1).unflatten(0, (-1, 8)).transpose(0, 1).roll(turn, 0).contiguous()
        calm = CALM * groups
        regions, membranes = self.regions(calm).float(), self.membranes(calm).float()
        return Answers(
            self.embed(self.spread(groups).relu_().flatten(0, 1)).T.float().contiguous(),
            regions[..., :8].diagonal(dim1=0, dim2=2).T.flatten(),
            membranes.diagonal(dim1=0, dim2=2).T.flatten(),
            regions.flatten(0, 1)[:, 8:],
        )
