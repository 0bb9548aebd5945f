"""Laying one brain on another picture of itself, from the networks' poses of both."""

from softvox.segment.brain.subject import Brain
from softvox.space.rigid import align
from softvox.space.scan import Scan
from softvox.space.transform import MOVING, SCAN, Transform


def align_brains(moving: Brain, fixed: Brain) -> Transform:
    """From `MOVING` to `SCAN`."""
    guess = fixed.anatomy.pose.to_template.inverse() @ moving.anatomy.pose.to_template.renamed(SCAN, MOVING)
    return align(moving.scan, Scan(fixed.scan.data * fixed.mask, fixed.scan.affine), guess)
