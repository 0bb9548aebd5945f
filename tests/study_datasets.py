"""Small BIDS datasets of phantoms."""

import csv
import io
import json
import pickle
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import nibabel as nib
import numpy as np
from phantoms import template_phantom
from PIL import Image

from softvox.anatomy.labels import LOBES, REGIONS
from softvox.io.bids.dataset import BidsScan, suffix_of
from softvox.io.bids.derivatives import THUMBNAIL, ScanResults, begin_derivatives, dataset_identity
from softvox.io.bids.record import Measurements, Provenance, Record
from softvox.io.bids.stamps import stamp
from softvox.io.outputs import digest

CONTRASTS = {"T1w": "t1", "T2w": "t2", "PDw": "pd", "FLAIR": "flair"}


@contextmanager
def jobs_run_here():
    """Spares a test the workers' start, and lists the participants that were sent."""
    from softvox.study.work import run_job

    sent = []

    def run_here(jobs, cores):
        for job in jobs:
            sent.append(job.timeline.subject)
            yield job, run_job(pickle.loads(pickle.dumps(job)))

    with patch("softvox.study.local.run_locally", run_here):
        yield sent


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
    """Two seeds a contrast take turns, so that the tests share few phantoms."""
    counts = Counter()
    for name in names:
        suffix = suffix_of(Path(name))
        add_scan(dataset, name, seed=counts[suffix] % 2)
        counts[suffix] += 1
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


def synthetic_study(folder, rows, seed=0):
    """A dataset of empty scans with synthetic results. Each row has a `name` and participants.tsv's cells,
    and may change the fields of its `record` and of what was `measured`, and name its `atlas`."""
    dataset, output, rng = folder / "raw", folder / "out", np.random.default_rng(seed)
    dataset.mkdir(parents=True)
    begin_derivatives(output)
    picture, cells, identity = io.BytesIO(), {}, dataset_identity(dataset)
    Image.fromarray(rng.integers(0, 255, (136, 360), np.uint8)).save(picture, "jpeg", quality=15)
    for row in map(dict, rows):
        path, changes = scan_path(dataset, row.pop("name")), row.pop("record", {})
        measured, atlas = row.pop("measured", {}), row.pop("atlas", [])
        path.touch()
        contrast = CONTRASTS[suffix_of(path)]
        scan = BidsScan(path.relative_to(dataset).as_posix(), contrast)
        shrink = (1 - 0.0004 * max(float(row.get("age", 0)) - 50, 0) ** 1.8) * rng.normal(1, 0.02)
        volumes = {
            "GM": 700 * shrink,
            "WM": 500 * shrink,
            "CSF": 1500 - 1200 * shrink,
            "brain": 1200 * shrink,
        }
        provenance = Provenance(
            options={"version": "1", "weights": "w"},
            stamps={"scan": stamp(path)},
            digests={"scan": digest(path)},
            dataset=identity,
            extras=["cortex"] if "cortex" in measured else [],
            atlas=atlas,
        )
        measurements = Measurements(
            volumes=volumes | {"mask": 1500.0, "ICV": 1500.0, "WMH": 1.0},
            regions={label.name: shrink * rng.normal(4, 0.1) for label in (*REGIONS, *LOBES)},
            quality={
                "noise_percent": rng.normal(3, 0.1),
                "contrast_to_noise": 12.0,
                "bias_range_percent": 20.0,
            },
            voxel=[1, 1, 1],
        )
        record = Record(
            "done", "", "pass", provenance=provenance, measurements=replace(measurements, **measured)
        )
        results = ScanResults(output, scan)
        results.write_record(replace(record, **changes))
        results.path("report.html").write_text(f"<title>{scan.stem}</title>")
        results.path(THUMBNAIL).write_bytes(picture.getvalue())
        cells[scan.subject] = {"participant_id": scan.subject, **row}
    with (dataset / "participants.tsv").open("w", newline="") as file:
        writer = csv.DictWriter(file, next(iter(cells.values())), "n/a", delimiter="\t")
        writer.writeheader()
        writer.writerows(cells.values())
    return dataset, output


def read_tsv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))
