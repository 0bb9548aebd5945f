"""Spoil real scans in seeded ways, and count those whose volumes moved and that passed all the same.

    python benchmarks/quality/verdicts.py DATA [--runs 26] [--seed 1] [--save FILE]

DATA holds tissue/, elderly/ and scans/. Only scans that pass while sound are spoilt.
"""

import argparse
import json
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import damage
import nibabel as nib
import numpy as np

import softvox
from softvox.threads import thread_limit

SOUND = (
    "tissue/oasis-*/t1.nii.gz",
    "elderly/*/*.nii.gz",
    "scans/head-t1.nii.gz",
    "scans/head-t1-forrest.nii.gz",
)
MOVED = 5
COVERED = {
    "What the expected error is for": (
        "noise",
        "motion",
        "bias",
        "clipping",
        "thick_slices",
        "stripping",
        "denoising",
    ),
    "Stripped": ("stripping",),
    "Denoised": ("denoising",),
}


def row_of(result, sound, kind):
    return {
        "kind": kind,
        "verdict": result.verdict,
        "moves": damage.moves(result, sound),
        "errors": {} if result.is_partial else result.expected_errors,
        "figures": result.quality,
        "contrast": result.contrast,
    }


def spoil(arguments, numbered):
    number, path = numbered
    with thread_limit(1):
        sound = softvox.segment_tissue(path, keep_failed=True)
        case, rows = damage.Case.of(nib.load(path), sound), [row_of(sound, sound, "sound")]
        if sound.verdict != "pass":
            print(path, sound.verdict, *sound.reasons)
        for run in range(arguments.runs if sound.verdict == "pass" else 0):
            kind, random = (
                damage.KINDS[run % len(damage.KINDS)],
                np.random.default_rng([arguments.seed, number, run]),
            )
            try:
                rows.append(row_of(kind(case, random.random(), random).segment(), sound, kind.__name__))
            except softvox.InputError:
                rows.append({"kind": kind.__name__, "verdict": "refused", "moves": {}, "errors": {}})
    return [row | {"scan": str(path.relative_to(arguments.data))} for row in rows]


def show(name, rows):
    """A refused run has no volumes, so it counts neither as moved nor as still."""
    moved = [row for row in rows if any(row["moves"].get(each, 0) > MOVED for each in ("GM", "WM", "ICV"))]
    verdicts, passed = Counter(row["verdict"] for row in rows), sum(row["verdict"] == "pass" for row in moved)
    counts = [
        len(rows),
        *(verdicts[each] for each in ("pass", "check", "fail", "refused")),
        len(moved),
        passed,
    ]
    print(f"{name:<18}", *(f"{count:8}" for count in counts), f"{passed / max(len(moved), 1):8.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=26, help="for each scan")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--save", type=Path, help="every run's figures, as JSON")
    arguments = parser.parse_args()
    scans = [path for pattern in SOUND for path in sorted(arguments.data.glob(pattern))]
    with ProcessPoolExecutor() as pool:
        rows = [row for some in pool.map(partial(spoil, arguments), enumerate(scans)) for row in some]
    if arguments.save:
        arguments.save.write_text(json.dumps(rows))
    titles = ("runs", "pass", "check", "fail", "refused", "moved", "passed", "share")
    print(f"{'':18}", *(f"{title:>8}" for title in titles))
    for kind in ("sound", *(kind.__name__ for kind in damage.KINDS)):
        show(kind, [row for row in rows if row["kind"] == kind])
    spoilt = [row for row in rows if row["kind"] != "sound"]
    show("all spoilt", spoilt)
    show("but wrong_size", [row for row in spoilt if row["kind"] != "wrong_size"])
    for title, kinds in COVERED.items():
        imaged = [
            row for row in spoilt if row["kind"] in kinds and row["verdict"] != "fail" and row["errors"]
        ]
        print(f"{title}, {len(imaged)} runs")
        for name in damage.MAIN_VOLUMES:
            pairs = [(row["moves"][name], row["errors"][name]) for row in imaged if name in row["moves"]]
            moves, errors = np.transpose(pairs)
            print(f"  {name}: expected error {np.median(errors):.1f}%, covers {np.mean(moves <= errors):.0%}")


if __name__ == "__main__":
    main()
