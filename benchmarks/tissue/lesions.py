"""White-matter lesions against raters, beside NiChart's volumes, and in synthetic healthy brains.

    python benchmarks/tissue/lesions.py DATA

DATA holds lesions/*/ with t1, flair and truth, and elderly/*/ with t1 and flair, and nichart.tsv.
"""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np

import softvox
from softvox.io.scans import read_mask
from softvox.space.resample import resample
from softvox.space.scan import LabelImage

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from phantoms import dice, template_phantom


def both_ways(case):
    t1, flair = case / "t1.nii.gz", case / "flair.nii.gz"
    return softvox.segment_tissue(t1, flair=flair), softvox.segment_tissue(flair)


def main(data):
    print("With the T1, and then the FLAIR alone")
    for case in sorted(data.glob("lesions/*/")):
        truth, scores = read_mask(case / "truth.nii.gz").scan, []
        for result in both_ways(case):
            drawn = resample(LabelImage(result.lesions, result.affine), truth.data.shape, truth.affine)
            scores.append(f"Dice {dice(drawn, truth.data):.3f}, {result.volumes['WMH']:.1f} mL")
        print(f"{case.name}: {'; '.join(scores)}; raters {truth.data.sum() * truth.voxel_ml:.1f} mL")
    with (data / "elderly/nichart.tsv").open() as table:
        theirs = {row["case"]: float(row["WMH"]) for row in csv.DictReader(table, delimiter="\t")}
    volumes = []
    for name, ml in theirs.items():
        results = both_ways(data / "elderly" / name)
        volumes.append([*(each.volumes["WMH"] for each in results), ml])
        print(
            f"elderly {name}:", "{:.1f}; {:.1f}; NiChart {:.1f} mL;".format(*volumes[-1]), results[0].verdict
        )
    print("median: {:.1f}; {:.1f}; NiChart {:.1f} mL".format(*np.median(volumes, axis=0)))
    for step, noise in ((1, 0.03), (2, 0.02), (2, 0.06)):
        healthy = softvox.segment_tissue(template_phantom("flair", noise, skull=True, step=step).image())
        print(f"healthy, {step} mm and {noise:.0%} noise: {healthy.volumes['WMH']:.2f} mL")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
