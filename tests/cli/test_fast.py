import os
import sys
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from phantoms import bias_field, brain_phantom, dice, template_phantom
from scipy import ndimage
from study_datasets import contents

from softvox import segment_tissue
from softvox.segment.quality.verdict import Judgement

PARTIAL_VOLUMES = {"pve_0", "pve_1", "pve_2", "pveseg", "mixeltype"}
small_phantom = partial(brain_phantom, spacing=(3.0, 3.0, 3.0))
PHANTOM = small_phantom()
TISSUES = dict(zip(("CSF", "GM", "WM"), (PHANTOM.labels == code for code in (3, 1, 2)), strict=True))


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FSLOUTPUTTYPE", raising=False)
    for seed, contrast in enumerate(("t1", "t2", "pd")):
        nib.save(small_phantom(contrast, noise=0.015, seed=seed).image(), f"{contrast}.nii.gz")


def read(name):
    return np.asarray(nib.load(f"{name}.nii.gz").dataobj)


def endings(base):
    """Those of the images."""
    names = {path.name.removeprefix(f"{base}_") for path in Path().glob(f"{base}_*")} - {"quality.json"}
    return {name.removesuffix(".nii.gz") for name in names}


def labelled(name, tissues):
    return (
        min(dice(read(name) == label, TISSUES[tissue]) for label, tissue in enumerate(tissues.split(), 1))
        > 0.8
    )


def test_three_classes_are_the_tissues_of_segment(cli):
    nib.save(template_phantom().image(), "t1.nii.gz")
    run = cli("fast", "t1.nii.gz")
    assert (run.status, run.out, run.err) == (0, "", "")
    assert endings("t1") == {"seg", *PARTIAL_VOLUMES}
    tissues = segment_tissue("t1.nii.gz")
    assert np.array_equal(read("t1_seg"), np.array([0, 2, 3, 1])[tissues.labels])
    for number, name in enumerate(TISSUES):
        assert np.array_equal(read(f"t1_pve_{number}"), tissues.fractions[name])


@pytest.mark.parametrize(
    ("words", "order"),
    [
        ("-t 1 t1", "CSF GM WM"),
        ("-t 2 t2", "CSF GM WM"),
        ("-t 3 pd", "WM GM CSF"),
        ("-S 2 t2 t1", "CSF GM WM"),
        ("-S 2 t1 t2", "WM GM CSF"),
        ("-S 3 -t 2 t1 pd t2", "CSF GM WM"),
    ],
)
def test_label_order_is_fasts(cli, words, order):
    run = cli("fast", *words.split())
    assert run.status == 0 and labelled(f"{words[-2:]}_seg", order)
    assert order.startswith("CSF") or "as in FAST" in run.err


@pytest.mark.parametrize("count", [2, 3, 4])
def test_the_optional_files_agree_with_each_other(cli, count):
    run = cli("fast", "-n", count, "-g", "-p", "-b", "-B", "-v", "-o", "x.nii.gz", "t1.nii.gz")
    assert run.status == 0 and run.out.count("mL") == count
    seg, mask, data = read("x_seg"), PHANTOM.mask, read("t1")
    assert set(np.unique(seg)) == set(range(count + 1)) and np.array_equal(seg > 0, mask)
    assert np.all(np.diff([data[seg == k + 1].mean() for k in range(count)]) > 0)
    assert np.array_equal(read("x_pveseg"), seg)
    assert all(np.array_equal(read(f"x_seg_{k}"), seg == k + 1) for k in range(count))
    pve, prob = (np.array([read(f"x_{kind}_{k}") for k in range(count)]) for kind in ("pve", "prob"))
    for maps in (pve, prob):
        assert np.allclose(maps.sum(axis=0), mask, atol=1e-5)
        assert np.mean((maps.argmax(axis=0) + 1 == seg)[mask]) > 0.99

    pairs = {2: [(0, 1)], 3: [(0, 1), (0, 2), (1, 2)], 4: [(0, 1), (1, 2), (2, 3)]}[count]
    mixels = read("x_mixeltype")
    assert mixels.max() == count + len(pairs) - 1 and not mixels[~mask].any()
    for code, members in enumerate([*((k,) for k in range(count)), *pairs]):
        assert np.all(pve[list(members)].sum(axis=0)[mask & (mixels == code)] >= 0.9)

    assert np.allclose(read("x_restore") * read("x_bias"), data, rtol=1e-5)
    assert np.all(read("x_bias")[~mask] == 1)
    assert np.corrcoef(read("x_bias")[mask], bias_field(mask, 0.2)[mask])[0, 1] > 0.9


@pytest.mark.parametrize("count", [3, 4])
def test_no_bias_leaves_the_image_as_it_is(cli, count):
    assert cli("fast", "-N", "-b", "-B", "--nopve", "-n", count, "t1").status == 0
    assert endings("t1") == {"seg", "bias", "restore"}
    assert np.all(read("t1_bias") == 1) and np.array_equal(read("t1_restore"), read("t1"))


def test_channels_are_numbered_from_the_last_and_share_a_mask(cli):
    cropped = read("t2") * (np.arange(PHANTOM.mask.shape[2]) > 8)
    nib.save(PHANTOM.image(cropped), "t2.nii.gz")
    assert cli("fast", "-S", 2, "-b", "-B", "-o", "out/x", "t2", "t1").status == 0
    assert np.array_equal(read("out/x_seg") > 0, cropped > 0)
    for number, name in ((1, "t1"), (2, "t2")):
        restored = read(f"out/x_restore_{number}") * read(f"out/x_bias_{number}")
        assert np.allclose(restored, read(name) * (cropped > 0), rtol=1e-5)


@pytest.mark.parametrize(
    ("kind", "extension", "image_class"),
    [
        ("NIFTI", ".nii", nib.Nifti1Image),
        ("NIFTI_PAIR", ".img", nib.Nifti1Pair),
        ("NIFTI_PAIR_GZ", ".img.gz", nib.Nifti1Pair),
        ("NIFTI2_GZ", ".nii.gz", nib.Nifti2Image),
        ("NIFTI2_PAIR", ".img", nib.Nifti2Pair),
    ],
)
def test_fsloutputtype_sets_the_format(cli, monkeypatch, kind, extension, image_class):
    flipped = PHANTOM.image().slicer[::-1]
    source = nib.Nifti2Image.from_image(flipped) if kind == "NIFTI" else flipped
    nib.save(source, "in.nii")
    monkeypatch.setenv("FSLOUTPUTTYPE", kind)
    assert cli("fast", "--nopve", "in.nii").status == 0
    image = nib.load(f"in_seg{extension}")
    assert type(image) is image_class and np.allclose(image.affine, flipped.affine)
    assert dice(image.get_fdata()[::-1] == 3, TISSUES["WM"]) > 0.9


def test_tuning_flags_give_a_notice_and_change_nothing(cli):
    cli("fast", "-o", "plain", "t1")
    words = "-l 20 --iter=10 --fixed=0 -H 0.2 -R 0.3 -W 15 -f 0.02 --out=tuned --class=3 --type=1 t1"
    run = cli("fast", *words.split())
    assert run.status == 0 and "ignored -I, -l, -f, -W, -R, -O, -H" in run.err
    assert np.array_equal(read("plain_pve_1"), read("tuned_pve_1"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-a standard.mat t1", "-a would"),
        ("-A csf gm wm t1", "-A would"),
        ("-P t1", "-P would"),
        ("-s means.txt t1", "-s would"),
        ("-n 1 t1", "2 to 10"),
        ("-t 4 t1", "-t 1 (T1)"),
        ("t1 t2", "-S 2"),
        ("-S 2 t1", "-S says (2)"),
        ("-S 2 t1 moved", "one grid"),
        ("t2", "-t 2 for a T2"),
        ("-t 2 t1", "-t 1 for a T1"),
        ("absent", "no such file"),
        ("twice", "give its extension"),
        ("-o out/ t1", "start of the file names"),
        ("-B -o t1 t1_restore", "also an input"),
    ],
)
def test_refusals_write_nothing(cli, tmp_path, words, message):
    nib.save(PHANTOM.image(affine=np.diag([3, 3, 3, 1])), "moved.nii")
    for name in ("twice.nii", "twice.nii.gz", "t1_restore.nii.gz"):
        nib.save(PHANTOM.image(), name)
    before = contents(tmp_path)
    run = cli("fast", *words.split())
    assert run.status == 2 and message in run.err and run.err.count("\n") == 1
    assert contents(tmp_path) == before


def test_refuses_an_unknown_output_type(cli, monkeypatch):
    monkeypatch.setenv("FSLOUTPUTTYPE", "ANALYZE")
    assert "FSLOUTPUTTYPE" in cli("fast", "t1").err


@pytest.mark.parametrize(
    ("inputs", "files"),
    [
        ({"in_files": "t1.nii.gz"}, 6),
        # sMRIPrep's
        (
            {
                "in_files": "t1.nii.gz",
                "segments": True,
                "no_bias": True,
                "probability_maps": True,
                "args": "-I 0",
            },
            12,
        ),
        (
            {
                "in_files": ["t2.nii.gz", "t1.nii.gz"],
                "number_classes": 4,
                "out_basename": "both",
                "output_biasfield": True,
                "output_biascorrected": True,
                "output_type": "NIFTI_GZ",
            },
            11,
        ),
    ],
)
def test_nipype_runs_it_and_finds_its_outputs(monkeypatch, inputs, files):
    for name in ("NIPYPE_NO_ET", "NO_ET"):  # or nipype asks a server for its latest version
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    fsl = pytest.importorskip("nipype.interfaces.fsl")
    outputs = fsl.FAST(command="softvox fast", **inputs).run().outputs.get()
    found = [path for value in outputs.values() if value for path in np.atleast_1d(value)]
    assert len(found) == files and all(nib.load(path).shape == PHANTOM.mask.shape for path in found)


def test_a_rerun_replaces_its_base_name_and_leaves_nothing_stale(cli, monkeypatch):
    assert cli("fast", "-n", 4, "-g", "-p", "-b", "-B", "-o", "x", "t1").status == 0
    assert cli("fast", "-n", 2, "-t", 2, "-o", "x", "t2").err == ""
    assert endings("x") == {"seg", *PARTIAL_VOLUMES} - {"pve_2"}
    monkeypatch.setenv("FSLOUTPUTTYPE", "NIFTI_PAIR")
    cli("fast", "--nopve", "-o", "x", "t1")
    assert endings("x") == {"seg.hdr", "seg.img"}


def test_a_failed_scan_leaves_no_earlier_maps_beside_its_verdict(cli, monkeypatch):
    cli("fast", "-o", "x", "t1")
    monkeypatch.setattr(
        "softvox.api.tissue_steps.judge_unguided", lambda *_: Judgement(["It is noise."], [], {})
    )
    assert "fails its check" in cli("fast", "-o", "x", "t1").err
    assert sorted(path.name for path in Path().glob("x_*")) == ["x_quality.json", "x_report.html"]


def test_stale_files_that_are_edited_or_anothers_go_only_by_force(cli, caplog):
    cli("fast", "-B", "-o", "x", "t1")
    for name in ("x_pve_2.nii.gz", "x_pve_7.nii", "x_notes.nii.gz"):
        Path(name).write_text("mine")
    cli("fast", "-n", 2, "--nopve", "-o", "x", "x_restore")
    assert "x_pve_2.nii.gz" in caplog.text and "x_pve_7.nii" in caplog.text
    assert endings("x") == {"seg", "restore", "pve_2", "pve_7.nii", "notes"}
    cli("fast", "-n", 2, "--nopve", "-o", "x", "x_restore", "--force")
    assert endings("x") == {"seg", "restore", "notes"}


@pytest.mark.parametrize("move", ["12 mm", "6 mm under one mask", "turn"])
def test_channels_that_lie_apart_on_one_grid_are_refused(cli, move):
    t2 = read("t2")
    moved = {
        "12 mm": np.roll(t2, 4, 1),
        "6 mm under one mask": np.roll(t2, 2, 2) * PHANTOM.mask,
        "turn": ndimage.rotate(t2, 12, reshape=False, order=1),
    }
    nib.save(PHANTOM.image(moved[move]), "moved.nii")
    run = cli("fast", "-S", 2, "-o", "x", "moved", "t1")
    assert run.status == 2 and "expected aligned channels" in run.err and not endings("x")
