"""Random changes of pose and contrast, a whole batch at a time."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def plain_view(slices: Tensor, side: int) -> Tensor:
    """Prepared slices as the network's input: (n, 1, side, side), from 0 to 1."""
    return functional.interpolate(slices[:, None] / 255, size=side, mode="bilinear")


def random_view(slices: Tensor, side: int, *, mirror: bool) -> Tensor:
    """Like `plain_view`, but turned, zoomed, shifted and shaded at random."""
    count = len(slices)

    def within(limit: float, *shape: int) -> Tensor:
        return (2 * torch.rand(count, *shape, device=slices.device) - 1) * limit

    angle, span, stretch = within(math.radians(20)), (within(0.2) - 0.05).exp(), within(0.1).exp()
    across, down = span * stretch, span / stretch
    if mirror:
        across = across * torch.where(within(1) < 0, -1, 1)
    cos, sin = angle.cos(), angle.sin()
    pose = torch.stack([across * cos, -down * sin, within(0.12), across * sin, down * cos, within(0.12)], 1)

    steps = (2 * torch.arange(side, device=slices.device) + 1) / side - 1
    y, x = torch.meshgrid(steps, steps, indexing="ij")
    points = torch.stack([x, y, torch.ones_like(x)]).flatten(1)
    grid = (pose.view(count, 2, 3) @ points).view(count, 2, side, side).permute(0, 2, 3, 1)
    view = functional.grid_sample(slices[:, None] / 255, grid, align_corners=False)

    # A gain that slopes across the image, as a coil's does, and a gamma curve.
    shading = (within(0.2, 3) @ points).view(count, 1, side, side)
    return view.clamp_min_(1e-4).log_().mul_(within(0.3, 1, 1, 1).exp()).add_(shading).exp_()
