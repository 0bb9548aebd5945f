"""Bring NOMIS's norms, made for FreeSurfer 6, onto our scale, and write the bundled reference.

    python benchmarks/norms/calibrate.py DATA CACHE

It reads training/nomis.tsv; cortex/aomic-*, which have both tools' results; and every healthy brain that the
project may learn from. Run it again whenever the networks or the volumes change, and then check.py.
"""

import argparse
import csv
import re
import sys
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import nibabel as nib
import numpy as np
from measured import measured

from softvox.anatomy.engine.weights import weights_stamp
from softvox.anatomy.labels import REGIONS, structure_of
from softvox.io.reference import BUNDLED, reference_bytes
from softvox.io.template import template_path
from softvox.norms.curves import LOCAL_TERMS, Norm, People, terms
from softvox.norms.reference import VOLUME, Acquisition, Reference

sys.path.append(str(Path(__file__).parents[1] / "cortex"))
from cases import thickened

CASES = ("aomic-1", "aomic-2")
# The people of check.py lie over a standard deviation from these curves, so they only serve as priors.
OFF_IN_TESTS = ("Caudate",)
TOTALS = {"Cerebral-Cortex": "hcortexvol", "Cerebral-White-Matter": "hcerebralwhitemattervol"}
SCANNERS = list(product((0, 1), ("siemens", "philips", "ge")))  # whether at 1.5 T, and the maker
# Each with its study's mean age. The Philips volunteer's is a guess.
HEALTHY = {
    "aomic-1": ("cortex/aomic-1/t1.nii.gz", 22),
    "aomic-2": ("cortex/aomic-2/t1.nii.gz", 22),
    "forrest": ("scans/head-t1-forrest.nii.gz", 27),
    "philips": ("scans/philips-t1-dicom.zip", 35),
}
TEMPLATE_AGE = 25
RATIO_ERROR = 1.5  # in standard deviations: how far FreeSurfer on one scanner may lie from NOMIS
SLICES_MM, THIN_MM = (1.5, 2, 3), 1.25
TYPICAL = People(55, 0.5, 1500)


def nomis_name(label):
    if structure_of(label) in TOTALS:
        return label.name[0].lower() + TOTALS[structure_of(label)]
    return label.name.lower().replace("thalamus", "thalamus-proper")


def stated_volumes(stats):
    """An aseg.stats in mL, by NOMIS's names."""
    text = stats.read_text()
    rows = [line.split() for line in text.splitlines() if not line.startswith("#")]
    totals = re.findall(r"# Measure \S+, (\w+), .*, ([\d.]+), mm\^3", text)
    return {name.lower(): float(mm3) / 1000 for name, mm3 in [*totals, *((row[4], row[3]) for row in rows)]}


def counted_volumes(aparc):
    image = nib.load(aparc)
    ml = np.bincount(np.asarray(image.dataobj, int).ravel()) * abs(np.linalg.det(image.affine)) / 1000
    ml[3], ml[42] = ml[1000:1036].sum(), ml[2000:2036].sum()
    return {label: ml[label.number] for label in REGIONS}


def nomis_value(row, people, head_ratio, scanner):
    """In mL, or their natural logarithm."""
    age, etiv, male = people.age - 54.9603, 1000 * people.icv / head_ratio - 1_523_161, people.male
    low_field, maker = scanner
    values = {
        **{"intercept": 1, "voxel": 1, "sex_m": male, "mfs_15": low_field, "etiv_x_mfs_15": etiv * low_field},
        **{"age": age, "age2": age**2, "age3": age**3, "etiv": etiv, "etiv2": etiv**2, "etiv3": etiv**3},
        **{"age_x_etiv": age * etiv, "age_x_sex_m": age * male, "etiv_x_sex_m": etiv * male},
        **{f"manufacturer_{maker}": 1, f"mfs_15_x_manufacturer_{maker}": low_field},
    }
    value = sum(float(row.get(name, 0)) * term for name, term in values.items())
    return np.log(10) * (value - 3) if is_log(row) else value / 1000


def is_log(row):
    return float(row["sd"]) < 1


def healthy_volumes(data, cache):
    """The people, and their volumes. The template counts as one, shrunk to a typical head."""
    scans = [measured(cache, name, data / path) for name, (path, _) in HEALTHY.items()]
    template = measured(cache, "template", template_path())
    scans.append({name: ml * TYPICAL.icv / template["ICV"] for name, ml in template.items()})
    ages = [*(age for _, age in HEALTHY.values()), TEMPLATE_AGE]
    return People(np.array(ages), 0.5, np.array([scan["ICV"] for scan in scans])), scans


def rescaled(row, ratio, head_ratio, people):
    """The scanner is unknown, so the curve is the mean of NOMIS's six, and their scatter widens it.

    So does the error of a mean of so many `people`.
    """

    def ours(people):
        values = np.array([nomis_value(row, people, head_ratio, scanner) for scanner in SCANNERS])
        return values + np.log(ratio) if is_log(row) else values * ratio

    grid = People(*np.transpose(list(product(range(20, 100, 10), (0, 1), range(1100, 2100, 100)))))
    weights = np.linalg.lstsq(terms(grid), ours(grid).mean(axis=0))[0]
    own = float(row["sd"]) * (np.log(10) if is_log(row) else ratio / 1000)
    covariance = np.zeros((LOCAL_TERMS, LOCAL_TERMS))
    covariance[0, 0] = (1 + (ours(TYPICAL).std() / own) ** 2) * (1 + 1 / people) - 1
    return Norm(weights, np.array(own), covariance, np.array(1e6), is_log(row))


def calibrated(nomis, sides, ratio, head_ratio, healthy):
    """Each side's norm, and their ratio: FreeSurfer's `ratio`, moved towards the healthy people's own."""
    (people, scans), rows = healthy, [nomis[nomis_name(side)] for side in sides]
    misses = [
        np.log([scan[side.name] for scan in scans] / rescaled(row, ratio, head_ratio, 1).value_at(people))
        for side, row in zip(sides, rows, strict=True)
    ]
    ratio *= np.exp(np.mean(misses) * len(scans) / (len(scans) + RATIO_ERROR**-2))
    return [rescaled(row, ratio, head_ratio, len(scans)) for row in rows], ratio


def slice_shifts(norm, names, thin, thick):
    """For each thickness, the root mean square shift in z, in the worst direction."""

    def z(volumes):
        return norm.z(TYPICAL._replace(icv=volumes["ICV"]), [volumes[name] for name in names])

    return [
        max(
            np.sqrt(np.mean([(z(a) - z(b)) ** 2 for a, b in zip(scans, thin, strict=True)])) for scans in each
        )
        for each in thick
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    data, cache = vars(parser.parse_args()).values()
    with (data / "training/nomis.tsv").open() as file:
        nomis = {
            row["measure"]: row for row in csv.DictReader(file, delimiter="\t") if "aseg" in row["table"]
        }
    folders = [data / "cortex" / case for case in CASES]
    thin = [measured(cache, folder.name, folder / "t1.nii.gz") for folder in folders]

    def thickened_scans(sizes):
        for folder in folders:
            scan = partial(thickened, nib.load(folder / "t1.nii.gz"), sizes)
            yield measured(cache, f"{folder.name}_{'x'.join(map(str, sizes))}", scan)

    thick = [
        [list(thickened_scans(sizes)) for sizes in ((mm, 1, 1), (1, mm, 1), (1, 1, mm), (mm, mm, mm))]
        for mm in SLICES_MM
    ]
    # Only the first has FreeSurfer's own table, which tells how its volumes differ from its voxel counts.
    stated = stated_volumes(folders[0] / "aseg.stats")
    counted = [counted_volumes(folder / "aparc.nii.gz") for folder in folders]
    head_ratio, norms = thin[0]["ICV"] / stated["etiv"], {}
    healthy, structures = healthy_volumes(data, cache), defaultdict(list)
    for label in (label for label in REGIONS if nomis_name(label) in nomis):
        structures[structure_of(label)].append(label)
    print(f"ICV over eTIV: {head_ratio:.3f}\n{'':24} ratio moved widened  shift in z at {SLICES_MM} mm")
    for structure, sides in structures.items():
        ratio = geometric_mean(
            ours[side.name] / (theirs[side] * stated[nomis_name(side)] / counted[0][side])
            for ours, theirs in zip(thin, counted, strict=True)
            for side in sides
        )
        found, moved = calibrated(nomis, sides, ratio, head_ratio, healthy)
        shifts = slice_shifts(found[0], [side.name for side in sides], thin, thick)
        steady = [
            mm for mm, worst in zip(SLICES_MM, np.maximum.accumulate(shifts), strict=True) if worst <= 0.5
        ]
        for side, norm in zip(sides, found, strict=True):
            norms[side.name, VOLUME] = norm._replace(
                thickest_mm=max([THIN_MM, *steady]), is_prior_only=structure in OFF_IN_TESTS
            )
        widened = np.sqrt(1 + found[0].covariance[0, 0])
        print(f"{structure:24} {ratio:5.2f} {moved:5.2f} {widened:7.2f} ", *(f"{z:.2f}" for z in shifts))
    BUNDLED.write_bytes(
        reference_bytes([Reference(norms, Acquisition("t1", (1, 1, 1), True, weights_stamp()))])
    )


if __name__ == "__main__":
    main()
