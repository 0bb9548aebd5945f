"""Our volumes over FreeSurfer's, on the scans that have both.

    python benchmarks/anatomy/freesurfer.py DATA/cortex

Each case is a folder with t1.nii.gz, and aseg.tsv with the columns name and volume_ml.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import softvox

OUR_NAMES = {"eTIV": "ICV", "Thalamus-Proper": "Thalamus"}


def both_sides(volumes):
    sums = defaultdict(float)
    for name, volume in volumes:
        structure = name.removeprefix("Left-").removeprefix("Right-")
        sums[OUR_NAMES.get(structure, structure)] += float(volume)
    return sums


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    ratios = defaultdict(list)
    for table in sorted(parser.parse_args().cases.glob("*/aseg.tsv")):
        result = softvox.segment_tissue(table.with_name("t1.nii.gz"))
        ours = both_sides([*result.region_volumes.items(), ("ICV", result.volumes["ICV"])])
        theirs = both_sides(list(csv.reader(table.read_text().splitlines(), delimiter="\t"))[1:])
        for name in theirs:
            if name in ours:
                ratios[name].append(f"{ours[name] / theirs[name]:.2f}")
    for name, found in ratios.items():
        print(f"{name:26}", *found)


if __name__ == "__main__":
    main()
