"""Errors of `measure_change`: between repeat scans, and between synthetic visits with a known loss.

    python benchmarks/change/accuracy.py DATA [SCAN ...] [--pairs 16] [--seed 0]

Each SCAN is a path within DATA. By default they are five heads and two stripped brains that no constant was
chosen on. Both visits of a pair have their own noise, blur, bias, contrast, scale, distortion and posture.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from visits import LOSSES, Person, Scanner

import softvox
from softvox.api.change import change_between
from softvox.change.shift import REGIONS
from softvox.io.scans import read_scan

SCANS = (
    "scans/head-t1-forrest.nii.gz",
    "scans/philips-t1-dicom.zip",
    "cortex/aomic-2/t1.nii.gz",
    "elderly/03/t1.nii.gz",
    "elderly/11/t1.nii.gz",
    "tissue/oasis-1000/t1.nii.gz",
    "tissue/oasis-1122/t1.nii.gz",
)
STRUCTURES = ("brain", *REGIONS)
SHARING = 2  # later visits of each earlier one: one with no loss, and one with


class Pair(NamedTuple):
    group: str
    verdict: str
    truth: np.ndarray  # these three are of each structure
    errors: np.ndarray
    uncertainties: np.ndarray
    unlike: Scanner  # later less earlier


def show(name, result, truth):
    found, uncertainties = (
        np.array([each[name] for name in STRUCTURES]) for each in (result.percent, result.uncertainty)
    )
    cells = (
        f"{a:+7.3f} ± {b:.2f} (true {c:+6.2f})" for a, b, c in zip(found, uncertainties, truth, strict=True)
    )
    print(f"{name:22}", *cells, result.verdict, *(reason[:40] for reason in result.reasons), flush=True)
    return found - truth, uncertainties


def segmented(image, scanner):
    file = read_scan(image)
    return softvox.segment_tissue(file, keep_failed=True), file.scan, scanner


def pairs_of(path, count, rng):
    person = Person(path, rng)
    group = f"{'heads' if person.has_skull else 'stripped'}, {person.spacing.max():.0f} mm"
    print(path)
    for number in range(count):
        if number % SHARING == 0:
            earlier, kind, percent = segmented(*person.visit(rng)), "none", 0.0
        else:
            kind, percent = list(LOSSES)[number // SHARING % len(LOSSES)], rng.uniform(0.25, 2)
        results, scans, scanners = zip(earlier, segmented(*person.visit(rng, kind, percent)), strict=True)
        result, truth = change_between(results, scans), person.truth(kind, percent)
        unlike = Scanner(*np.subtract(*scanners[::-1]))
        print("".join(f"{each:+6.2f}" for each in unlike), end="  ")
        yield Pair(group, result.verdict, truth, *show(kind, result, truth), unlike)


def summarize(name, pairs):
    """A bias is the brain's mean error. A difference that goes either way would hide one, so it is signed."""
    if not (passed := [pair for pair in pairs if pair.verdict == "pass"]):
        return
    errors, uncertainties, unlike = (
        np.array([getattr(pair, part) for pair in passed]) for part in Pair._fields[3:]
    )
    print(f"{name}: {len(passed)} of {len(pairs)} pass")
    print("  within the uncertainty:", *np.sum(np.abs(errors) < uncertainties, axis=0))
    print("  nine errors of ten are under:", *np.quantile(np.abs(errors), 0.9, axis=0).round(2))
    print("  median uncertainty:", *np.median(uncertainties, axis=0).round(2))
    for label, signs in {"later": 1, **dict(zip(Scanner._fields, np.sign(unlike.T), strict=True))}.items():
        signed = errors[:, 0] * signs
        print(f"  bias, by {label}: {signed.mean():+.3f} ± {signed.std() / np.sqrt(len(signed)):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("scans", nargs="*", default=SCANS)
    parser.add_argument("--pairs", type=int, default=16, help="of each scan")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for cases in ((1003, 1023), (1005, 1025)):
        paths = (arguments.data / f"tissue/oasis-{case}/t1.nii.gz" for case in cases)
        show(f"repeat {cases}", softvox.measure_change(*paths, keep_failed=True), np.zeros(len(STRUCTURES)))
    print("Each row: the differences in", *Scanner._fields, "; the loss;", *STRUCTURES)
    pairs = [
        pair
        for number, name in enumerate(arguments.scans)
        for pair in pairs_of(
            arguments.data / name, arguments.pairs, np.random.default_rng([arguments.seed, number])
        )
    ]
    summarize("all", pairs)
    for group in dict.fromkeys(pair.group for pair in pairs):
        summarize(group, [pair for pair in pairs if pair.group == group])
    summarize("no loss", [pair for pair in pairs if not pair.truth.any()])
    summarize("a loss", [pair for pair in pairs if pair.truth.any()])


if __name__ == "__main__":
    main()
