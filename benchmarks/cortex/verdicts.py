"""The surfaces' quality metrics on every T1, and on spoilt copies of two, beside how far thickness moved.

PYTHONPATH=benchmarks/quality python benchmarks/cortex/verdicts.py DATA [--reports FOLDER]
"""

import argparse
from pathlib import Path

import damage
import nibabel as nib
import numpy as np

import softvox

T1S = ("*/*/t1.nii.gz", "*/*/t1c.nii.gz", "scans/*t1*", "infants/*.nii.gz", "codec/t1_*")
SPOILT = ("cortex/aomic-2/t1.nii.gz", "tissue/oasis-1107/t1.nii.gz")
KINDS = (damage.noise, damage.motion, damage.clipping, damage.denoising, damage.bias)


def mean_thickness(result):
    return np.mean([result.cortex.thickness[side] for side in ("ctx-lh", "ctx-rh")])


def show(name, scan, sound=None):
    try:
        result = softvox.segment_tissue(scan, cortex=True, keep_failed=True)
    except softvox.InputError as error:
        return print(f"{name:34}refused: {error.problem}", flush=True)
    cortex, flagged = result.cortex, result.judgement.flagged
    moved = f"{mean_thickness(result) - sound:+.2f}" if sound else f"{mean_thickness(result):.2f}"
    metrics = (
        f"{key.split('_')[0]} {value:4.1f}{'!' * (key in flagged)}" for key, value in cortex.metrics.items()
    )
    print(
        f"{name:34}{result.verdict:6}{moved:>5} mm",
        *metrics,
        f"{len(cortex.notes)} n/a",
        sep="  ",
        flush=True,
    )
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reports", type=Path, help="where to save the pages")
    given = parser.parse_args()
    for path in (path for pattern in T1S for path in sorted(given.data.glob(pattern))):
        name = str(path.relative_to(given.data)).removesuffix(".nii.gz")
        if (result := show(name, path)) and given.reports:
            given.reports.mkdir(exist_ok=True)
            (given.reports / f"{name.replace('/', '_')}.html").write_bytes(result.report())
    for name in SPOILT:
        sound = show(name, given.data / name)
        case = damage.Case.of(nib.load(given.data / name), sound)
        for kind in KINDS:
            for severity in (0.25, 0.55):
                spoilt = kind(case, severity, np.random.default_rng(0))
                show(
                    f"  {kind.__name__} {severity}",
                    nib.Nifti1Image(spoilt.data, spoilt.affine),
                    mean_thickness(sound),
                )


if __name__ == "__main__":
    main()
