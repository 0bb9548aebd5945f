"""Scans that must not pass, and what the commands do with them."""

import json

import nibabel as nib
import numpy as np
import pytest
from phantoms import template_phantom
from scipy import ndimage
from tumor_phantoms import tumor_phantom

from softvox import InputError, segment_tissue

HEAD, BRAIN = template_phantom(skull=True), template_phantom()
X, Y, Z = nib.affines.apply_affine(HEAD.affine, np.indices(HEAD.mask.shape).T).T
RANDOM = np.random.default_rng(0).normal(size=HEAD.mask.shape)


@pytest.fixture(scope="module")
def sound():
    return segment_tissue(BRAIN.image())


def judged(data, affine=None, **options):
    return segment_tissue(HEAD.image(data.astype(np.float32), affine), keep_failed=True, **options)


def moving(data):
    random, frequency = np.random.default_rng(0), np.fft.fftfreq(data.shape[1])
    shift = random.normal(0, 2, len(frequency)) * (abs(frequency) > 0.03)
    return np.abs(
        np.fft.ifft(np.fft.fft(data, axis=1) * np.exp(2j * np.pi * frequency * shift)[:, None], axis=1)
    )


def without_contrast():
    return (np.tensordot((300, 1000, 1020), BRAIN.fractions, 1) + 30 * RANDOM) * BRAIN.mask


def saved(data, path):
    nib.save(HEAD.image(data), path)
    return path


SPOILT = {
    "no contrast": (without_contrast, "fail", "differ by only"),
    "motion": (lambda: moving(HEAD.data), "check", "motion"),
    "noise": (lambda: np.abs(HEAD.data + 150 * RANDOM), "check", "Noise"),
    "saturated": (
        lambda: np.minimum(BRAIN.data, np.quantile(BRAIN.data[BRAIN.mask], 0.65)),
        "check",
        "clipped",
    ),
    "cut at the floor": (lambda: np.maximum(BRAIN.data - 300, 0), "check", "blank"),
    "back to front": (lambda: BRAIN.data[:, ::-1], "fail", "orientation"),
}


@pytest.mark.parametrize("kind", SPOILT)
def test_a_spoilt_scan_is_named_for_its_fault(kind, sound):
    make, verdict, words = SPOILT[kind]
    result = judged(make())
    assert result.verdict == verdict and words in " ".join(result.reasons)
    if kind in ("motion", "noise", "saturated"):
        assert result.expected_errors["WM"] > 1.5 * sound.expected_errors["WM"]


def test_sound_scans_pass_also_with_thick_slices(sound):
    assert (sound.verdict, sound.reasons) == ("pass", [])
    assert judged(HEAD.data).expected_errors["GM"] < 3 < sound.expected_errors["GM"]  # which is stripped
    data = HEAD.data[..., :110].reshape(*HEAD.data.shape[:2], -1, 2).mean(axis=-1)
    assert judged(data, HEAD.affine @ np.diag([1, 1, 2, 1])).verdict == "pass"


@pytest.mark.parametrize(
    ("data", "cut", "whole"),
    [
        (HEAD.data * (Y - 0.6 * Z < 45), "frontal lobe", "occipital"),
        (BRAIN.data * (Z + 0.2 * Y < 45), "parietal lobe", "temporal"),
    ],
)
def test_an_oblique_cut_names_its_regions(data, cut, whole):
    result = judged(data)
    assert result.is_partial and result.verdict == "check"
    assert cut in result.reasons[0] and whole not in result.reasons[0]
    assert result.coverage["Left-Hippocampus"] == 1


@pytest.mark.parametrize(
    ("scan", "grown", "shift", "words"),
    [(HEAD, 8, 0, "outside the skull"), (HEAD, 1, 20, "displaced"), (BRAIN, 1, 20, "displaced")],
)
def test_a_heads_mask_or_a_moved_one_fails(scan, grown, shift, words):
    mask = (ndimage.distance_transform_edt(~HEAD.mask) <= grown).astype(np.uint8)
    moved = nib.affines.from_matvec(np.eye(3), [0, shift, 0]) @ HEAD.affine
    with pytest.raises(InputError, match=f"mask.*{words}"):
        segment_tissue(scan.image(), mask=HEAD.image(mask, moved))


def test_a_mask_without_the_cerebellum_voids_only_that():
    result = judged(HEAD.data, mask=HEAD.image((HEAD.mask & ~((Z < -22) & (Y < -42))).astype(np.uint8)))
    assert result.verdict == "check" and "leaves out" in result.reasons[0]
    assert result.coverage["Left-Cerebellum-Cortex"] < 0.4 and result.coverage["Left-Hippocampus"] == 1


def test_a_newborn_is_segmented_and_named():
    data = (np.tensordot((900, 400, 600), BRAIN.fractions, 1) + 15 * RANDOM) * BRAIN.mask
    result = judged(data, np.diag([0.68, 0.68, 0.68, 1]) @ HEAD.affine)
    assert result.verdict == "check" and "infant" in result.reasons[0]
    assert result.volumes["WM"] == pytest.approx(BRAIN.volumes["WM"] * 0.68**3, rel=0.06)


def test_a_stretched_header_is_named():
    assert "voxel size" in judged(BRAIN.data, HEAD.affine @ np.diag([1, 1, 1.4, 1])).reasons[0]


def test_two_voxel_sizes_are_refused():
    image = HEAD.image()
    image.set_qform(HEAD.affine, 1)
    image.set_sform(np.diag([1.14, 1.14, 1.14, 1]) @ HEAD.affine, 1)
    with pytest.raises(InputError, match=r"qform .* 2×2×2 and its sform 2.28×2.28×2.28"):
        segment_tissue(image)


def test_wrapped_values_are_read_as_unsigned(sound):
    data = (BRAIN.data * 32767 / np.quantile(BRAIN.data[BRAIN.mask], 0.9)).astype("u2").view("i2")
    assert data.min() < 0
    assert segment_tissue(HEAD.image(data)).volumes["WM"] == pytest.approx(sound.volumes["WM"], rel=1e-3)


def test_a_true_range_of_both_signs_is_left_alone(sound):
    data = (BRAIN.data * 65000 / BRAIN.data.max() - 32768).astype("i2")
    assert segment_tissue(HEAD.image(data)).volumes["WM"] == pytest.approx(sound.volumes["WM"], rel=1e-3)


def specks():
    data = ndimage.gaussian_filter(500.0 * (ndimage.gaussian_filter(RANDOM, 3) > 0.075), 0.6) + 0.2 * RANDOM
    return data.clip(0).round()


def bottle():
    return (
        (ndimage.gaussian_filter((X**2 + Y**2 < 90**2) * (1000 + 2 * X + Z), 0.6) + 1 + RANDOM)
        .clip(0)
        .round()
    )


@pytest.mark.parametrize("make", [specks, bottle])
def test_what_is_no_brain_is_refused(make):
    with pytest.raises(InputError, match="no brain"):
        judged(make())


def test_lossy_files(cli, tmp_path):
    scan = saved(template_phantom(noise=0.005).data.astype(np.int16), tmp_path / "scan.nii")
    for name, *options in (
        ("mild", "--max-error", 4),
        ("harsh", "--max-error", 30),
        ("blocks", "--block-ratio", 4),
    ):
        assert cli("compress", scan, "-o", tmp_path / f"{name}.svx", *options).status == 0
    mild, harsh = (segment_tissue(tmp_path / f"{name}.svx") for name in ("mild", "harsh"))
    assert (mild.verdict, mild.quality["compression_error"]) == ("pass", 4)
    assert harsh.verdict == "check" and "compression" in harsh.reasons[0]
    with pytest.raises(InputError, match="block mode"):
        segment_tissue(tmp_path / "blocks.svx")


@pytest.mark.parametrize(
    ("command", "stem", "result"),
    [
        ("segment", "a", "dseg"),
        ("tumor", "a_label-tumor", "mask"),
        ("fast", "a", "seg"),
        ("fast -n 2", "a", "seg"),
    ],
)
def test_a_failed_scan_gets_only_its_report_and_verdict_unless_it_is_kept(
    cli, tmp_path, command, stem, result
):
    data = {"tumor": tumor_phantom().flair, "fast -n 2": HEAD.data}.get(command, BRAIN.data)
    out = tmp_path / "out"
    words = (
        *command.split(),
        saved(data[:, ::-1], tmp_path / "a.nii"),
        "-o",
        out / "a" if "fast" in command else out,
    )
    run = cli(*words)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert all(part in run.err for part in ("orientation", f"{stem}_report.html", "--keep-failed"))
    assert {path.name for path in out.glob("[!.]*")} == {f"{stem}_report.html", f"{stem}_quality.json"}
    quality = json.loads((out / f"{stem}_quality.json").read_text())
    assert quality["verdict"] == "fail" and quality["figures"]["turn_degrees"] > 170
    assert quality["reasons"][0] in (out / f"{stem}_report.html").read_text()
    kept = cli(*words, "--keep-failed")
    assert kept.status == 0 and "orientation" in kept.err
    assert (out / f"{stem}_{result}.nii.gz").exists()


def test_fast_fails_with_no_contrast_and_a_later_pass_clears_the_report(cli, tmp_path):
    assert cli("fast", "-o", tmp_path / "a", saved(without_contrast(), tmp_path / "flat.nii")).status == 2
    assert "differ by only" in (tmp_path / "a_report.html").read_text()
    assert cli("fast", "-o", tmp_path / "a", saved(BRAIN.data, tmp_path / "sound.nii")).status == 0
    assert not (tmp_path / "a_report.html").exists()
