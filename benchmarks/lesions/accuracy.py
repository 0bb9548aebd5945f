"""White-matter lesions against raters, beside NiChart's volumes, and in synthetic healthy brains.

    python benchmarks/lesions/accuracy.py DATA

DATA holds lesions/*/ with t1, flair and truth, and elderly/*/ with t1 and flair, and nichart.tsv.
"""

import argparse
import csv
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
from detection import detections
from nibabel.processing import resample_from_to

import softvox

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from phantoms import dice, template_phantom


def both_ways(case):
    t1, flair = case / "t1.nii.gz", case / "flair.nii.gz"
    return softvox.segment_tissue(t1, flair=flair), softvox.segment_tissue(flair)


def main(data):
    print("With the T1, and then the FLAIR alone")
    rows, said = [], "Dice {:.3f}, {:.1f} mL, {:.0f} of {:.0f} found, {:.0f} of {:.0f} right"
    for case in sorted(data.glob("lesions/*/")):
        image = nib.load(case / "truth.nii.gz")
        truth, spacing = np.asarray(image.dataobj) > 0, nib.affines.voxel_sizes(image.affine)
        for result in both_ways(case):
            drawn = np.asarray(resample_from_to(result.image(result.lesions), image, 0).dataobj) > 0
            rows.append([dice(drawn, truth), result.volumes["WMH"], *detections(truth, drawn, spacing)])
        scores = "; ".join(said.format(*row) for row in rows[-2:])
        print(f"{case.name}: {scores}; raters {truth.sum() * spacing.prod() / 1000:.1f} mL")
    totals = (np.sum(rows[way::2], axis=0) / [len(rows) / 2, 1, 1, 1, 1, 1] for way in (0, 1))
    print("all:", "; ".join(said.format(*total) for total in totals))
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
