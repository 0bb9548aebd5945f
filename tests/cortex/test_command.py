"""`segment --cortex` on the template's brain: its files, its table and its refusals."""

import csv
import json
import shutil
import subprocess
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from nilearn.surface import load_surf_data, load_surf_mesh
from pages import in_color, pixels, place
from phantoms import template_phantom
from scipy import ndimage

from softvox import InputError, segment_tissue
from softvox.anatomy.labels import WM
from softvox.cortex.find import find_cortex
from softvox.cortex.fsaverage import SIDES, average
from softvox.cortex.quality import LIMITS, surface_metrics, why_no_thickness
from softvox.io.atlas import read_atlas
from softvox.io.names import segment_endings
from softvox.segment.quality.verdict import weigh
from softvox.threads import thread_limit

PHANTOM = template_phantom()
NAMES = ["Unknown", "front", "=back<b>", "Medial_wall", "unused"]


def write_annot(path, labels, names=NAMES):
    colors = np.array([[40 * n + 10, 200, 30, 0] for n in range(len(names))])
    nib.freesurfer.write_annot(path, labels, colors, names)
    return path


def halves(side):
    usual = average(side)
    return np.where(usual.desikan_killiany.labels == 0, 3, 1 + (usual.white.vertices[:, 1] < -20))


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("atlas")
    return [write_annot(folder / f"{side[0]}h.halves.annot", halves(side)) for side in SIDES]


@pytest.fixture(scope="module")
def result(atlas):
    return segment_tissue(PHANTOM.image(), atlas=atlas)


@pytest.fixture(scope="module")
def paths(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("out"))


def table(path):
    return {row["name"]: row for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t")}


def test_every_parcel_is_measured_and_they_sum_to_their_side(result, paths):
    rows, cortex = table(paths["cortex.tsv"]), result.cortex
    assert set(paths) == set(segment_endings("t1", template=False, atlas=True))
    assert len(rows) == 70 and list(rows)[::69] == ["ctx-lh-bankssts", "ctx-rh"] and not cortex.notes
    assert {name: float(row["thickness_mm"]) for name, row in rows.items()} == pytest.approx(
        cortex.thickness, abs=1e-3
    )
    for measure in (cortex.area, cortex.volume):
        assert sum(value for name, value in measure.items() if "lh-" in name) == pytest.approx(
            measure["ctx-lh"]
        )
    assert cortex.volume["ctx-lh"] == pytest.approx(result.region_volumes["Left-Cerebral-Cortex"], rel=0.2)
    assert "ribbon_percent" in json.loads(paths["quality.json"].read_text())["figures"]


def test_the_image_has_freesurfers_numbers_where_they_belong(result, paths):
    image, names = nib.load(paths["desc-aparcaseg_dseg.nii.gz"]), table(paths["desc-aparcaseg_dseg.tsv"])
    labels, is_cortex = np.asarray(image.dataobj), np.isin(result.regions, (3, 42))
    assert np.array_equal(labels, result.parcels) and np.array_equal(labels > 1000, is_cortex)
    assert np.array_equal(labels[~is_cortex], result.regions[~is_cortex])
    precuneus = np.argwhere(labels == int(names["ctx-lh-precuneus"]["index"])).mean(axis=0)
    assert nib.affines.apply_affine(image.affine, precuneus) == pytest.approx([-10, -57, 38], abs=7)


def test_nilearn_and_nibabel_read_what_was_found(result, paths):
    right = result.cortex.right
    for ending, mesh in (
        ("white", right.white),
        ("pial", right.pial),
        ("space-fsaverage_desc-reg_sphere", right.sphere),
    ):
        read = load_surf_mesh(paths[f"hemi-R_{ending}.surf.gii"])
        assert np.array_equal(read.coordinates, mesh.vertices) and np.array_equal(read.faces, mesh.triangles)
    assert np.array_equal(load_surf_data(paths["hemi-R_thickness.shape.gii"]), right.thickness)
    common = load_surf_data(paths["hemi-R_space-fsaverage5_thickness.shape.gii"])
    assert np.isnan(common[average("right").desikan_killiany.labels == 0]).all()
    assert np.nanmean(common) == pytest.approx(result.cortex.thickness["ctx-rh"], abs=0.15)
    labels = nib.load(paths["hemi-R_desc-aparc_dseg.label.gii"])
    assert np.array_equal(labels.agg_data(), right.parcels)
    assert labels.labeltable.get_labels_as_dict()[25] == "precuneus"


@pytest.mark.skipif(not shutil.which("wb_command"), reason="Connectome Workbench is not installed")
def test_workbench_reads_them(result, paths, tmp_path):
    def run(*words):
        done = subprocess.run(["wb_command", *words], capture_output=True, text=True, check=True)
        assert not done.stderr
        return done.stdout

    white, mask = paths["hemi-L_white.surf.gii"], tmp_path / "precuneus.func.gii"
    assert "CortexLeft" in (facts := run("-file-information", white)) and "GrayWhite" in facts
    assert "Normal Vectors Correct: true" in " ".join(facts.split())
    run("-gifti-label-to-roi", paths["hemi-L_desc-aparc_dseg.label.gii"], mask, "-name", "precuneus")
    mean = run(
        "-metric-weighted-stats",
        paths["hemi-L_thickness.shape.gii"],
        "-area-surface",
        white,
        "-roi",
        mask,
        "-mean",
    )
    assert float(mean) == pytest.approx(result.cortex.thickness["ctx-lh-precuneus"], abs=1e-3)


def test_a_users_atlas_is_measured_by_its_own_names(result, paths):
    rows = table(paths["desc-atlas_cortex.tsv"])
    assert list(rows) == [
        *(f"ctx-{side}h-{name}" for side in "lr" for name in NAMES[1:3]),
        "ctx-lh",
        "ctx-rh",
    ]
    assert float(rows["ctx-lh"]["area_mm2"]) == pytest.approx(result.cortex.area["ctx-lh"], rel=0.01)
    labels = nib.load(paths["hemi-L_desc-atlas_dseg.label.gii"])
    assert labels.labeltable.get_labels_as_dict() == {0: "unknown", 1: "front", 2: "=back<b>"}
    found, front = labels.agg_data(), result.cortex.left.white.vertices[:, 1] > -20
    assert np.mean(front[found > 0] == (found[found > 0] == 1)) > 0.93


def test_a_gifti_atlas_reads_as_its_annot(atlas, tmp_path):
    for side in SIDES:
        image = nib.GiftiImage(darrays=[nib.gifti.GiftiDataArray(np.int32(10 * halves(side)), "label")])
        for key, name in enumerate(NAMES):
            image.labeltable.labels.append(label := nib.gifti.GiftiLabel(10 * key, 0.1, 0.2, 0.3, 1))
            label.label = name
        nib.save(image, tmp_path / f"{side}.label.gii")
    found, expected = read_atlas([tmp_path / f"{side}.label.gii" for side in SIDES]), read_atlas(atlas)
    for ours, theirs in zip(found.annotations, expected.annotations, strict=True):
        assert ours.names == theirs.names and np.array_equal(ours.labels, theirs.labels)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("swapped", "left side's atlas"),
        ("twice", "a file for each side"),
        ("missing", "no such file"),
        ("text", "no one list of labels"),
        ("native", "163,842"),
        ("empty", "named parcels"),
    ],
)
def test_a_bad_atlas_is_refused_before_the_scan_is_read(cli, atlas, tmp_path, fault, message):
    left, right = tmp_path / "lh.annot", atlas[1]
    if fault == "text":
        left.write_text("1 front\n2 back\n")
    elif fault in ("native", "empty"):
        write_annot(left, np.ones(5000, int) if fault == "native" else np.zeros(10242, int))
    pair = {"swapped": atlas[::-1], "twice": [right, right]}.get(fault, [left, right])
    run = cli("segment", tmp_path / "none.nii", "-o", tmp_path / "out", "--atlas", *pair)
    assert (run.status, run.err.count("\n")) == (2, 1) and message in run.err


def test_one_thread_gives_the_same_bits(result):
    with thread_limit(1):
        again = find_cortex(result.segmentation)
    assert np.array_equal(again.image, result.cortex.image) and again.thickness == result.cortex.thickness
    assert np.array_equal(again.left.sphere.vertices, result.cortex.left.sphere.vertices)


def test_the_page_draws_the_surfaces_on_the_tissues_and_leads_to_each_parcel(result, tmp_path, browse):
    (report := tmp_path / "report.html").write_bytes(result.report())
    with browse(report) as page:
        surface = in_color(pixels(page), WM.color, 60)
        page.get_by_label("Surfaces").uncheck()
        page.get_by_label("Tissues").check()
        apart = ndimage.distance_transform_edt(~in_color(pixels(page), WM.color))
        assert surface.sum() > 500 and np.median(apart[surface]) <= 2  # pixels, of which a voxel has five
        page.get_by_role("row", name="Entorhinal").get_by_role("cell").nth(2).click()
        voxel = nib.affines.apply_affine(np.linalg.inv(result.affine), place(page)[0])
        assert result.parcels[tuple(np.rint(voxel).astype(int))] == 2006


def test_a_flair_has_parcels_and_volumes_but_no_thickness(cli, result, tmp_path):
    nib.save(template_phantom("flair").image(), tmp_path / "scan.nii")
    run = cli("segment", tmp_path / "scan.nii", "-o", tmp_path, "--cortex")
    assert run.status == 0 and "Thickness: n/a; thickness needs a T1" in run.out
    rows = table(tmp_path / "scan_acq-FLAIR_cortex.tsv")
    assert {(row["thickness_mm"], "FLAIR" in row["note"]) for row in rows.values()} == {("n/a", True)}
    assert float(rows["ctx-lh"]["volume_ml"]) == pytest.approx(result.cortex.volume["ctx-lh"], rel=0.15)
    assert not (load_surf_data(tmp_path / "scan_acq-FLAIR_hemi-L_thickness.shape.gii") > 0).any()
    assert "Not measured" in (tmp_path / "scan_acq-FLAIR_report.html").read_text()


def test_only_what_is_cut_or_beside_a_lesion_loses_its_thickness(result):
    x, y, z = nib.affines.apply_affine(PHANTOM.affine, np.indices(PHANTOM.mask.shape).T).T
    lesion = PHANTOM.image(np.uint8((x - 55) ** 2 + (y + 20) ** 2 + z**2 < 18**2))
    cortex = segment_tissue(PHANTOM.image(PHANTOM.data * (y > -72)), exclude=lesion, cortex=True).cortex
    assert (
        cortex.notes["ctx-lh-lateraloccipital"] == "cut off"
        and cortex.coverage["ctx-lh-lateraloccipital"] < 0.4
    )
    assert (
        "lesion" in cortex.notes["ctx-rh-superiortemporal"] and cortex.volume["ctx-rh-superiortemporal"] > 0
    )
    assert set(cortex.notes) == {name for name, mm in cortex.thickness.items() if np.isnan(mm)}
    for name in ("ctx-lh-superiortemporal", "ctx-rh-superiorfrontal"):
        assert cortex.thickness[name] == pytest.approx(result.cortex.thickness[name], abs=0.1)
    assert np.isnan(cortex.left.fsaverage5_thickness[average("left").white.vertices[:, 1] < -80]).all()


def test_thick_slices_have_no_thickness():
    assert "not 4" in why_no_thickness(segment_tissue(PHANTOM.image().slicer[:, :, ::2]).segmentation)


def test_nor_have_they_once_they_are_resampled(shared_data):
    image = nib.load(shared_data / "tissue/oasis-1107/t1.nii.gz")
    thick = ndimage.uniform_filter1d(image.get_fdata(dtype="f4"), 3, axis=2)[:, :, ::3]
    resampled = ndimage.affine_transform(thick, [1, 1, 1 / 3], output_shape=image.shape, order=1)
    blurred = nib.Nifti1Image(resampled, image.affine)
    assert not why_no_thickness(segment_tissue(image).segmentation)
    assert "blurred" in why_no_thickness(segment_tissue(blurred).segmentation)


def test_the_verdict_sees_parcels_that_have_slipped(result):
    left, right = result.cortex.left, result.cortex.right
    slipped = replace(left, parcels=np.where(left.parcels == 28, 24, left.parcels))
    judgement = weigh(surface_metrics([slipped, right], result.segmentation), LIMITS)
    assert "parcel_misfit_percent" in judgement.flagged - result.judgement.flagged


def test_a_scan_with_no_orientation_is_refused(tmp_path):
    nib.save(nib.AnalyzeImage(PHANTOM.data, PHANTOM.affine), tmp_path / "scan.img")
    with pytest.raises(InputError, match="left and right"):
        segment_tissue(tmp_path / "scan.img", cortex=True)
