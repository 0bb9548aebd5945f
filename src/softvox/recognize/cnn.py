"""Convolution blocks, the K-means layer, and one fully connected layer."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from softvox.recognize.device import mixed_precision

WIDTHS = (16, 32, 64, 96, 128)
_SHARPNESS = 5.0  # of the soft assignments; squared distances on the unit sphere lie between 0 and 4


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(True),
    )


class Block(nn.Module):
    """Pooling, two convolutions with a shortcut around the second, and dropout."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.widen, self.refine = _convolution(inputs, outputs), _convolution(outputs, outputs)
        self.dropout = nn.Dropout2d(0.02)

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.widen(functional.max_pool2d(maps, 2, ceil_mode=True))
        return self.dropout(maps + self.refine(maps))


class KMeansLayer(nn.Module):
    """Soft assignments of features, scaled to length one, to centers."""

    def __init__(self, n_centers: int, n_features: int) -> None:
        super().__init__()
        self.centers = nn.Parameter(torch.zeros(n_centers, n_features))

    def squared_distances(self, features: Tensor) -> Tensor:
        return (functional.normalize(features)[:, None] - self.centers).square().sum(2)

    def forward(self, features: Tensor) -> Tensor:
        return (-_SHARPNESS * self.squared_distances(features)).softmax(1)


class KMeansCNN(nn.Module):
    """With `n_centers=0`, the features go straight to the fully connected layer."""

    def __init__(self, n_classes: int, n_blocks: int, n_centers: int) -> None:
        super().__init__()
        self.n_centers = n_centers
        widths = WIDTHS[:n_blocks]
        # The first block pools by its stride: at full size it would cost as much as all the rest.
        self.blocks = nn.ModuleList(
            [_convolution(1, widths[0], 5, 2), *(Block(*pair) for pair in pairwise(widths))]
        )
        self.norm = nn.BatchNorm1d(widths[-1])
        self.kmeans = KMeansLayer(n_centers, widths[-1]) if n_centers else None
        self.output = nn.Linear(n_centers or widths[-1], n_classes)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def maps(self, views: Tensor, *, mixed: bool) -> list[Tensor]:
        """Every block's output."""
        maps = [(views - 0.3).contiguous(memory_format=torch.channels_last)]
        with mixed_precision(views.device, mixed):
            for block in self.blocks:
                maps.append(block(maps[-1]))
        return maps[1:]

    def pool(self, maps: list[Tensor]) -> Tensor:
        """One feature vector an image. The maximum keeps a small lesion that the mean would dilute."""
        last = maps[-1].float()
        return self.norm(last.mean((2, 3)) + last.amax((2, 3)))

    def features(self, views: Tensor) -> Tensor:
        return self.pool(self.maps(views, mixed=True))

    def classify(self, features: Tensor) -> Tensor:
        return self.output(self.kmeans(features) if self.kmeans else features)
