"""Small BIDS datasets of phantoms."""

import json

import nibabel as nib
from phantoms import template_phantom

CONTRASTS = {"T1w": "t1", "T2w": "t2", "PDw": "pd", "FLAIR": "flair"}


def small_phantom(contrast="t1", **options):
    return template_phantom(contrast, step=3, **options)


def scan_path(dataset, name):
    """Where BIDS puts a file of this name."""
    folders = [entity for entity in name.split("_") if entity.startswith(("sub-", "ses-"))]
    path = dataset.joinpath(*folders, "anat", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def add_scan(dataset, name, **options):
    contrast = CONTRASTS[name.rpartition("_")[2].partition(".")[0]]
    path = scan_path(dataset, name)
    nib.save(small_phantom(contrast, **options).image(), path)
    return path


def make_dataset(dataset, names):
    for seed, name in enumerate(names):
        add_scan(dataset, name, seed=seed)
    (dataset / "dataset_description.json").write_text(
        json.dumps({"Name": "Phantoms", "BIDSVersion": "1.10.0"})
    )
    return dataset


def contents(folder):
    """Every file below the folder, hidden ones too."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def leftovers(folder):
    return list(folder.rglob("*.part"))
