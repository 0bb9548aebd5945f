"""How well classed points fit a scan in an affine pose, by mutual information, and improving that pose."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.interpolate import interpolate
from softvox.space.scan import Scan
from softvox.threads import thread_map

# A pose has 12 numbers: the shift in mm, then the turn, log scale and shear,
# each as the mm that it moves a point at this radius.
RADIUS_MM = 60.0
RIGID, AFFINE = 6, 12
_BINS = 24
_STRIDES = np.array([0.25, 0.5, 1.0, 2.0])


@dataclass(frozen=True, eq=False)
class Landmarks:
    points: NDArray  # (n, 3) in mm, in random order
    classes: NDArray  # (n,) small integers; the points of a class should look alike in the scan
    center: NDArray  # what poses turn about, and shift to a place in the scan
    frame: str  # of the points

    def first(self, count: int) -> "Landmarks":
        return Landmarks(self.points[:count], self.classes[:count], self.center, self.frame)


def pose_matrices(poses: NDArray, center: NDArray) -> NDArray:
    """(n, 4, 4) matrices from the landmarks' millimeters to the scan's."""
    relative = poses / RADIUS_MM
    linear = np.zeros((len(poses), 3, 3))
    linear[:, [0, 1, 2], [0, 1, 2]] = np.exp(relative[:, 6:9])
    linear[:, [0, 0, 1], [1, 2, 2]] = linear[:, [1, 2, 2], [0, 0, 1]] = relative[:, 9:] / 2
    for axis in (1, 0, 2):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        cosine, sine = np.cos(relative[:, 3 + axis, None]), np.sin(relative[:, 3 + axis, None])
        linear[:, a], linear[:, b] = (
            cosine * linear[:, a] - sine * linear[:, b],
            sine * linear[:, a] + cosine * linear[:, b],
        )
    matrices = np.tile(np.eye(4), (len(poses), 1, 1))
    matrices[:, :3, :3] = linear
    matrices[:, :3, 3] = poses[:, :3] - linear @ center
    return matrices


@kernel(fastmath=True)
def _joint_histograms(
    bins: NDArray, points: NDArray, classes: NDArray, to_voxels: NDArray, outside: float, counts: NDArray
) -> None:
    for pose in range(len(to_voxels)):
        m = to_voxels[pose]
        for n in range(len(points)):
            x, y, z = points[n, 0], points[n, 1], points[n, 2]
            value = interpolate(
                bins,
                m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
                m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
                m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
                outside,
            )
            if value >= 0:
                lower = np.uint32(value)
                counts[pose, classes[n], lower] += 1 - (value - lower)
                counts[pose, classes[n], lower + 1] += value - lower


def _entropy(shares: NDArray) -> NDArray:
    return -(shares * np.log(shares + 1e-12)).reshape(len(shares), -1).sum(axis=1)


class Match:
    """Scores and improves poses of `landmarks` in a scan whose intensities run from 0 to about `top`.

    Beyond the field of view the scan counts as empty if it `is_whole`, and as unknown otherwise.
    """

    def __init__(self, scan: Scan, landmarks: Landmarks, top: float, is_whole: bool = False) -> None:
        self._bins = np.clip(scan.data * np.float32(_BINS / top), 0, _BINS - 0.001, dtype=np.float32)
        self._to_voxels = np.linalg.inv(scan.affine)
        self._outside = 0.0 if is_whole else -1.0
        # In slice order, successive points read nearby memory.
        order = np.lexsort(np.round(landmarks.points / 8).T)
        self._points, self._classes = landmarks.points[order], landmarks.classes[order]
        self._center = landmarks.center

    def scores(self, poses: NDArray) -> NDArray:
        counts = np.zeros((len(poses), self._classes.max() + 1, _BINS + 1))
        to_voxels = self._to_voxels @ pose_matrices(poses, self._center)
        thread_map(
            lambda half: _joint_histograms(
                self._bins, self._points, self._classes, to_voxels[half], self._outside, counts[half]
            ),
            (slice(len(poses) // 2), slice(len(poses) // 2, None)),
        )
        seen = counts.sum(axis=(1, 2))
        joint = counts / np.maximum(seen, 1)[:, None, None]
        information = _entropy(joint.sum(axis=1)) + _entropy(joint.sum(axis=2)) - _entropy(joint)
        # Few points agree by chance, and no head is much stretched or sheared.
        stretch = np.var(poses[:, 6:9], axis=1) * 3 + (poses[:, 9:] ** 2).sum(axis=1)
        return information * np.sqrt(seen / len(self._points)) / (1 + stretch / 40**2)

    def improve(self, pose: NDArray, freedom: int, step: float, last_step: float) -> tuple[NDArray, float]:
        """Climb over the pose's first `freedom` numbers, with probes that shrink to `last_step` mm."""
        probes = np.eye(AFFINE)[:freedom]
        score = self.scores(pose[None])[0]
        for _ in range(40):
            up, down = self.scores(pose + step * np.concatenate([probes, -probes])).reshape(2, -1)
            # The top of a parabola along each axis, or one probe's length where there is no top in reach.
            slope, bend = (up - down) / 2, 2 * score - up - down
            move = step * (slope / np.maximum(bend, np.abs(slope) + 1e-12)) @ probes
            candidates = pose + _STRIDES[:, None] * move
            scores, before = self.scores(candidates), pose
            if scores.max() > score:
                pose, score = candidates[scores.argmax()], scores.max()
            if np.abs(pose - before).max() < step / 3:
                step /= 2
                if step < last_step:
                    break
        return pose, float(score)
