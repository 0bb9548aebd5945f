"""Bring NOMIS's norms, made for FreeSurfer 6, onto our scale, and write the bundled reference.

    python benchmarks/norms/calibrate.py DATA CACHE

It reads training/nomis.tsv and cortex/aomic-*, the only scans with both tools' results that the project may
learn from. Run it again whenever the networks or the volumes change, and then check.py.
"""

import argparse
import csv
import re
import sys
from functools import partial
from itertools import product
from pathlib import Path

import nibabel as nib
import numpy as np
from measured import measured

from softvox.anatomy.engine.weights import weights_stamp
from softvox.anatomy.labels import REGIONS, structure_of
from softvox.io.reference import BUNDLED, reference_bytes
from softvox.norms.curves import LOCAL_TERMS, Norm, People, terms
from softvox.norms.reference import VOLUME, Acquisition, Reference

sys.path.append(str(Path(__file__).parents[1] / "cortex"))
from cases import thickened

CASES = ("aomic-1", "aomic-2")
# The people of check.py lie over a standard deviation from these curves, so they only serve as priors.
OFF_IN_TESTS = ("Cerebral-White-Matter", "Caudate", "3rd-Ventricle", "Amygdala", "Accumbens-area")
TOTALS = {"Cerebral-Cortex": "hcortexvol", "Cerebral-White-Matter": "hcerebralwhitemattervol"}
SCANNERS = list(product((0, 1), ("siemens", "philips", "ge")))  # whether at 1.5 T, and the maker
HEAD_ERROR = 0.04  # assumed of the ratio of ICV to eTIV, which one scan gives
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


def rescaled(row, ratios, head_ratio):
    """The scanner is unknown, so the curve is the mean of NOMIS's six, and their scatter widens it."""
    ratio, error = np.exp(np.log(ratios).mean()), np.log(ratios).std(ddof=1) * np.sqrt(1 + 1 / len(CASES))

    def ours(people, head_ratio=head_ratio):
        values = np.array([nomis_value(row, people, head_ratio, scanner) for scanner in SCANNERS])
        return values + np.log(ratio) if is_log(row) else values * ratio

    grid = People(*np.transpose(list(product(range(20, 100, 10), (0, 1), range(1100, 2100, 100)))))
    weights = np.linalg.lstsq(terms(grid), ours(grid).mean(axis=0))[0]
    typical = ours(TYPICAL)
    own = float(row["sd"]) * (np.log(10) if is_log(row) else ratio / 1000)
    head = ours(TYPICAL, head_ratio * (1 + HEAD_ERROR)).mean() - typical.mean()
    added = np.linalg.norm([error * (1 if is_log(row) else typical.mean()), typical.std(), head])
    covariance = np.zeros((LOCAL_TERMS, LOCAL_TERMS))
    covariance[0, 0] = (added / own) ** 2
    return Norm(weights, np.array(own), covariance, np.array(1e6), is_log(row))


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
    print(f"ICV over eTIV: {head_ratio:.3f}\n{'':30} ratio widened  shift in z at {SLICES_MM} mm")
    for label in (label for label in REGIONS if nomis_name(label) in nomis):
        sides = [each for each in REGIONS if structure_of(each) == structure_of(label)]
        ratios = [
            ours[side.name] / (theirs[side] * stated[nomis_name(side)] / counted[0][side])
            for ours, theirs in zip(thin, counted, strict=True)
            for side in sides
        ]
        norm = rescaled(nomis[nomis_name(label)], ratios, head_ratio)
        shifts = slice_shifts(norm, [side.name for side in sides], thin, thick)
        steady = [
            mm for mm, worst in zip(SLICES_MM, np.maximum.accumulate(shifts), strict=True) if worst <= 0.5
        ]
        norms[label.name, VOLUME] = norm._replace(
            thickest_mm=max([THIN_MM, *steady]), is_prior_only=structure_of(label) in OFF_IN_TESTS
        )
        widened = np.sqrt(1 + norm.covariance[0, 0])
        print(f"{label.name:30} {np.mean(ratios):5.2f} {widened:7.2f} ", *(f"{each:.2f}" for each in shifts))
    BUNDLED.write_bytes(
        reference_bytes([Reference(norms, Acquisition("t1", (1, 1, 1), True, weights_stamp()))])
    )


if __name__ == "__main__":
    main()
