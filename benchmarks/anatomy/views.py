"""Three planes of each scan with its regions, for looking at. The subject's left is on the left, in blue.

python benchmarks/anatomy/views.py OUT.png SCAN... [--weights FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from softvox.anatomy import find_anatomy
from softvox.anatomy.labels import REGIONS
from softvox.anatomy.layout import centered_grid
from softvox.io.scans import read_scan
from softvox.space.morphology import erode
from softvox.space.resample import resample

SIDE = 288
OFFSETS = (24, 0, -16)  # of each plane from the brain's center, to pass through hippocampus and eyes
COLORS = np.zeros((256, 3))
COLORS[[region.number for region in REGIONS]] = [ImageColor.getrgb(region.color) for region in REGIONS]
COLORS[3] = 40, 120, 255


def views(path, weights):
    scan = read_scan(path).scan
    anatomy = find_anatomy(scan, weights=weights)
    center, panels = anatomy.pose.to_template.inverse().apply(np.array(anatomy.layout.grid_center)), []
    for axis, offset in enumerate(OFFSETS):
        shape = tuple(1 if each == axis else SIDE for each in range(3))
        grid = centered_grid(
            shape, 0.75 * anatomy.pose.size, center + np.eye(3)[axis] * offset * anatomy.pose.size
        )
        gray, regions = (
            np.rot90(each.squeeze())
            for each in (resample(scan, shape, grid), anatomy.labels(shape, grid)[0].data)
        )
        panel = np.repeat((gray / np.quantile(gray[regions > 0], 0.98) * 230).clip(0, 255)[..., None], 3, 2)
        tinted = ~np.isin(regions, (0, 2, 41, 24))
        panel[tinted] = 0.65 * panel[tinted] + 0.35 * COLORS[regions[tinted]]
        panel[(regions > 0) & ~erode(regions > 0, 1)] = 255, 255, 0
        panels.append(panel)
    picture = Image.fromarray(np.hstack(panels).astype(np.uint8))
    ImageDraw.Draw(picture).text((2, 2), f"{path.parent.name}/{path.name}", "lime", font_size=16)
    return picture


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--weights", type=Path)
    arguments = parser.parse_args()
    sheet = Image.new("RGB", (6 * SIDE, (len(arguments.scans) + 1) // 2 * SIDE))
    for index, path in enumerate(arguments.scans):
        sheet.paste(views(path, arguments.weights), (index % 2 * 3 * SIDE, index // 2 * SIDE))
    sheet.save(arguments.out)


if __name__ == "__main__":
    main()
