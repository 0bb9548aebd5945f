import csv
import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from phantoms import template_phantom
from tumor_phantoms import motion, plaques

import softvox
from softvox.change.lesion_verdict import judge_lesions
from softvox.space.resample import coarsen, resample
from softvox.space.scan import Scan

FLAIR = template_phantom("flair")
SPOTS = plaques(FLAIR)


def test_unlike_t1s_cost_the_atrophy_but_not_the_new_and_enlarged_lesions(cli, tmp_path):
    t1, later = template_phantom(), template_phantom("flair", seed=1)
    points = nib.affines.apply_affine(t1.affine, np.moveaxis(np.indices(t1.mask.shape), 0, -1))
    grown, small = (np.linalg.norm(points - mm, axis=-1) for mm in ((-29, -52, 16), (-26, -4, 32)))
    images = (
        t1.image(),
        t1.image(t1.data * (1 + 0.3 * t1.fractions[1])),
        FLAIR.image(np.where(SPOTS & ((grown > 6) | (grown < 3.5)), 1300, FLAIR.data)),
        later.image(np.where(SPOTS | (small < 2.5), 1300, later.data)),
    )
    paths = [tmp_path / f"{name}.nii" for name in ("one", "two", "flair-one", "flair-two")]
    for image, path in zip(images, paths, strict=True):
        nib.save(image, path)
    run = cli("change", *paths[:2], "--flair", *paths[2:], "-o", tmp_path)
    assert run.status == 2 and "1 new, 1 enlarged; their verdict: pass" in run.out
    assert "the atrophy, but not the lesions, fails" in run.err and "brain" not in run.out
    quality = json.loads((tmp_path / "two_desc-change_quality.json").read_text())
    assert (quality["verdict"], quality["lesions"]["verdict"]) == ("fail", "pass")
    with (tmp_path / "two_change.tsv").open() as table:
        percents = {row["name"]: row["percent"] for row in csv.DictReader(table, delimiter="\t")}
    assert float(percents.pop("WMH")) > 5 and set(percents.values()) == {"n/a"}
    kinds = nib.load(tmp_path / "two_desc-change_dseg.nii.gz").get_fdata()
    assert kinds[small < 1].all() and (small[kinds == 1] < 5).all() and (grown[kinds == 2] < 8).all()


def test_thick_slices_of_a_moved_and_noisier_copy_show_none_and_a_failed_search_is_withheld():
    data, images = np.where(SPOTS, np.float32(1300), FLAIR.data), []
    for matrix, noise in ((np.eye(4), 0), (motion((4, -3, 2), (1, -2, 3)), 25)):
        moved = resample(Scan(data, matrix @ FLAIR.affine), data.shape, FLAIR.affine)
        thick = coarsen(Scan(moved, FLAIR.affine), np.array([2, 2, 6]))
        noisy = np.abs(thick.data + np.random.default_rng(0).normal(0, noise, thick.data.shape))
        images.append(FLAIR.image((noisy * (thick.data > 0)).astype(np.float32), thick.affine))
    result = softvox.measure_change(*images)
    assert result.new_lesions == [] and result.percent["WMH"] == 0 and result.lesion_verdict == "pass"

    unlike = replace(result.lesions, metrics={"flair_unexplained_percent": 40})
    failed = replace(result, lesion_judgement=judge_lesions(unlike, [result.earlier.judgement] * 2))
    assert failed.new_lesions is None and np.isnan(failed.percent["WMH"])
    assert failed.percent["brain"] == pytest.approx(result.percent["brain"])
