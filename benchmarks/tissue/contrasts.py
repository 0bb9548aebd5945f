"""One person's volumes from different scans, and every scan's verdict.

    python benchmarks/tissue/contrasts.py DATA [--reports FOLDER]

DATA holds lesions/, clinical/ and elderly/, with a folder of scans for each visit, and scans/.
"""

import argparse
from pathlib import Path

import numpy as np

import softvox

VOLUMES = ("GM", "WM", "brain", "ICV")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reports", type=Path, help="where to save the results")
    arguments = parser.parse_args()
    gaps = {name: [] for name in VOLUMES}
    visits = [
        visit for kind in ("lesions", "clinical", "elderly") for visit in arguments.data.glob(f"{kind}/*/")
    ]
    for folder in [*sorted(visits), arguments.data / "scans"]:
        t1 = None
        for path in sorted(
            set(folder.iterdir()) - {folder / "truth.nii.gz", folder / "brightened.nii.gz"},
            key=lambda path: (path.name != "t1.nii.gz", path),
        ):
            result = softvox.segment_tissue(path, keep_failed=True)
            t1 = result if path.name == "t1.nii.gz" else t1
            shared = [name for name in VOLUMES if t1 and t1 is not result and name in t1.volumes]
            changes = (f"{name} {result.volumes[name] / t1.volumes[name] - 1:+.1%}" for name in shared)
            print(
                folder.name, path.name, result.verdict, *changes, *(reason[:50] for reason in result.reasons)
            )
            for name in shared if result.contrast != "t1" else ():
                gaps[name].append(abs(result.volumes[name] / t1.volumes[name] - 1))
            if arguments.reports:
                result.save(arguments.reports / folder.name)
    print(
        "Nine of ten T2s and FLAIRs lie within:",
        *(f"{name} {np.quantile(each, 0.9):.1%}" for name, each in gaps.items()),
    )


if __name__ == "__main__":
    main()
