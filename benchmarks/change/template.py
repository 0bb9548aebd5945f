"""The CerebrA atlas carried to the OASIS scans through our field and through ANTs SyN's.

    python benchmarks/change/template.py DATA [--keep FOLDER]

DATA holds the OASIS cases in tissue/, and training/cerebra.nii.gz and .tsv.
"""

import argparse
import csv
import runpy
import tempfile
import time
from pathlib import Path

import ants
import nibabel as nib
import numpy as np

import softvox
from softvox.anatomy.labels import LOBES, REGIONS
from softvox.io.names import SPACE
from softvox.io.template import read_template, template_path
from softvox.segment.normalize import normalize

ROOT = Path(__file__).parents[2]
scores = runpy.run_path(str(ROOT / "benchmarks/anatomy/accuracy.py"))["scores"]
GYRI = runpy.run_path(str(ROOT / "training/atlas.py"))["LOBE_GYRI"]
STRUCTURES = {
    "Vermal": "Cerebellum-Cortex",
    "Cerebellum": "Cerebellum-Cortex",
    "Lateral_Ventricle": "Lateral-Ventricle",
}


def numbering(table):
    """Our region's and our lobe's number for each of the atlas's."""
    numbers, ours = np.zeros((2, 256), np.uint8), {label.name: label.number for label in REGIONS}
    with table.open() as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            side, _, name = row["name"].partition("_")
            structure = next((own for word, own in STRUCTURES.items() if word in name), name)
            numbers[0, int(row["index"])] = (
                ours["Brain-Stem"] if name == "Brainstem" else ours.get(f"{side}-{structure}", 0)
            )
            for lobe, words in enumerate(GYRI):
                if any(word in row["name"] for word in words.split()):
                    numbers[1, int(row["index"])] = LOBES[lobe + len(GYRI) * (side == "Right")].number
    return numbers


def checks(result, paths, template):
    """What a user of the files relies on."""
    field, made = (
        str(paths[name])
        for name in (f"from-T1w_to-{SPACE}_mode-image_xfm.nii.gz", f"space-{SPACE}_desc-preproc_T1w.nii.gz")
    )
    theirs = ants.apply_transforms(
        template, ants.image_read(str(paths["desc-preproc_T1w.nii.gz"])), [field]
    ).numpy()
    ours, warps = nib.load(made).get_fdata(), (result.normalization.to_scan, result.normalization.to_template)
    return {
        "ANTs' image differs, % of the top": 100 * np.abs(theirs - ours).max() / ours.max(),
        "least Jacobian": min(warp.jacobian.data.min() for warp in warps),
        **{
            f"{name} off, %": 100 * (image.sum() / 1000 / result.volumes[name] - 1)
            for name, image in result.modulated.items()
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="write the carried regions and lobes here")
    arguments = parser.parse_args()
    atlas, template = (
        ants.image_read(str(path)) for path in (arguments.data / "training/cerebra.nii.gz", template_path())
    )
    numbers, rows = numbering(arguments.data / "training/cerebra.tsv"), []
    for case in sorted(arguments.data.glob("tissue/oasis-*")):
        scan, result = (
            ants.image_read(str(case / "t1.nii.gz")),
            softvox.segment_tissue(case / "t1.nii.gz", template=True),
        )
        with tempfile.TemporaryDirectory() as scratch:
            paths, start = result.save(scratch), time.perf_counter()
            normalize(result.segmentation, read_template(), scan.shape, result.affine)
            between = time.perf_counter()
            syn = ants.registration(scan, template, "SyN", outprefix=f"{scratch}/syn")["fwdtransforms"]
            row = {"our seconds": between - start, "SyN seconds": time.perf_counter() - between}
            for name, fields in {
                "our": [str(paths[f"from-{SPACE}_to-T1w_mode-image_xfm.nii.gz"])],
                "SyN": syn,
            }.items():
                images = numbers[
                    :, ants.apply_transforms(scan, atlas, fields, "nearestNeighbor").numpy().astype(int)
                ]
                found = scores(case, *images)
                row |= {f"{name} {score}": found[score] for score in ("Deep", "Lobes", "Ventricle")}
                for kind, image in zip(("regions", "lobes"), images if arguments.keep else (), strict=False):
                    nib.save(
                        nib.Nifti1Image(image, result.affine),
                        arguments.keep / f"{case.name}_{name}_{kind}.nii.gz",
                    )
            rows.append(row | checks(result, paths, template))
        print(case.name, *(f"{name} {value:.3f};" for name, value in rows[-1].items()), flush=True)
    for name in rows[0]:
        column = [row[name] for row in rows]
        print(f"{name:36} mean {np.mean(column):.3f}, from {min(column):.3f} to {max(column):.3f}")


if __name__ == "__main__":
    main()
