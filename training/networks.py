"""The two networks, in torch. `softvox.anatomy` runs the same layers with its own kernels."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from softvox.anatomy.layout import CENTERS_PER_KIND, EMBEDDED, KINDS, LOBE_COUNT

HIDDEN = 32
# The body's values are large. These gains let the small layers around it learn at its pace.
CALM, LOUD = 1 / 4, 8


def to_cells(volumes: Tensor) -> Tensor:
    """(x, y, z) voxels as (x/2, y/2, z/2, 8): the networks work on cells of 2×2×2 voxels."""
    x, y, z = (side // 2 for side in volumes.shape)
    return volumes.reshape(x, 2, y, 2, z, 2).permute(0, 2, 4, 1, 3, 5).reshape(x, y, z, 8)


def _as_batch(cells: Tensor) -> Tensor:
    return cells[None].movedim(-1, 1)


def _as_rows(batch: Tensor) -> Tensor:
    return batch.movedim(1, -1).flatten(0, -2)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv3d(width, width, 3, padding=1)
        self.second = nn.Conv3d(width, width, 3, padding=1, bias=False)
        nn.init.zeros_(self.second.weight)

    def forward(self, stream: Tensor) -> Tensor:
        return self.second(self.first(relu(stream)).relu_()).add_(stream)


class Body(nn.Module):
    """A residual U-Net of four levels. It has no normalization, so a part gives what the whole would."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.stem = nn.Conv3d(8, widths[0], 3, padding=1)
        self.entry = nn.Conv3d(widths[0], widths[0], 3, padding=1, bias=False)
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
        voxels = _as_batch(to_cells(3 * image - 1.5))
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
        deep = self.body(image)[0].float()
        with torch.autocast(image.device.type, enabled=False):
            return self.answer(CALM * deep)


class ClusteringLayer(nn.Module):
    """A voxel goes softly to the kind with the nearest center."""

    def __init__(self) -> None:
        super().__init__()
        self.centers = nn.Parameter(torch.randn(CENTERS_PER_KIND, len(KINDS), EMBEDDED))

    def forward(self, points: Tensor) -> Tensor:
        """(kinds, points) of minus half the squared distance, from (features, points)."""
        centers = self.centers.flatten(0, 1)
        closeness = torch.addmm(-0.5 * centers.square().sum(1, keepdim=True), centers, points)
        return closeness.unflatten(0, (CENTERS_PER_KIND, -1)).amax(0) - 0.5 * points.square().sum(0)


class Labeller(nn.Module):
    """For each voxel of a straightened brain: its kind, its side, and its cell's lobe."""

    def __init__(self) -> None:
        super().__init__()
        self.body = Body((32, 64, 128, 128))
        self.position = nn.Linear(16, 64, bias=False)
        self.spread = nn.Linear(72, 8 * HIDDEN)
        self.embed = nn.Linear(HIDDEN, EMBEDDED, bias=False)
        self.last = ClusteringLayer()
        self.regions = nn.Linear(72, 8 + LOBE_COUNT)  # each voxel's side, then the lobes
        nn.init.zeros_(self.position.weight)

    def features(self, image: Tensor, places: Tensor) -> Tensor:
        return torch.cat(self.body(image, _as_batch(self.position(LOUD * places))), 1)

    def points(self, features: Tensor) -> Tensor:
        """(embedded, 8 · n) from (8, n, features), whose group i is asked about voxel i of its cells."""
        weight, bias = (each.unflatten(0, (8, HIDDEN)) for each in (self.spread.weight, self.spread.bias))
        hidden = torch.baddbmm(bias[:, None], features, weight.mT).relu_()
        return (self.embed.weight @ hidden.flatten(0, 1).T).float()

    def forward(self, image: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Every voxel's scores, as (kinds, cells, 8), and every cell's sides and lobes."""
        features = self.features(image, places)
        points = self.embed(self.spread(features).relu_().view(-1, HIDDEN))
        return self.last(points.T).unflatten(1, (-1, 8)), self.regions(CALM * features)
