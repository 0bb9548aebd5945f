import re
import warnings
from dataclasses import replace
from html import unescape

import mne
import nibabel as nib
import numpy as np
import pytest
from isal import igzip
from nibabel.affines import apply_affine, from_matvec
from nibabel.freesurfer import read_annot, read_geometry, read_label, read_morph_data
from nilearn.image import load_img
from nilearn.surface import load_surf_data, load_surf_mesh
from phantoms import dice, template_phantom
from scipy import ndimage
from scipy.spatial.transform import Rotation

from softvox import InputError
from softvox.api import recon_all as api
from softvox.cli.main import main
from softvox.cortex.fsaverage import average
from softvox.io.freesurfer.stats import aparc_stats, brain_measures
from softvox.io.freesurfer.volumes import Volumes

MESHES = ("white", "pial", "inflated", "sphere", "sphere.reg")
VALUES = ("thickness", "area", "volume", "curv", "sulc")
VOLUMES = ("orig", "T1", "brainmask", "brain", "norm", "aseg", "aparc+aseg", "ribbon")


@pytest.fixture(scope="module")
def subjects(tmp_path_factory):
    return tmp_path_factory.mktemp("subjects")


@pytest.fixture(scope="module")
def bert(subjects):
    nib.save(template_phantom().image(), scan := subjects / "Jane_Doe.nii")
    return api.recon_all(scan, "bert", subjects)


@pytest.fixture(scope="module")
def askew(subjects):
    """The same anatomy, stored left-handed, turned and moved; imported as FreeSurfer's users do."""
    image = template_phantom(seed=1).image().slicer[::-1]
    turn = from_matvec(Rotation.from_euler("xyz", (17, -9, 12), degrees=True).as_matrix(), (30, -20, 45))
    (subjects / "askew/mri/orig").mkdir(parents=True)
    nib.save(nib.MGHImage(image.dataobj, turn @ image.affine), subjects / "askew/mri/orig/001.mgz")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUBJECTS_DIR", str(subjects))
        assert main(["recon-all", "-all", "-parallel", "-subjid", "askew/", "-openmp", "1"]) == 0
    return subjects / "askew"


def table(text):
    """By the rules of FreeSurfer's table makers: the rows' words, and each measure's fourth field."""
    lines = text.splitlines()
    measures = [line.split(",") for line in lines if line.startswith("# Measure ")]
    rows = [line.split() for line in lines if "#" not in line]
    return rows, {fields[1].strip(): float(fields[3]) for fields in measures}


def test_nibabel_and_nilearn_read_every_file(bert):
    grid = nib.load(bert.folder / "mri/orig.mgz")
    assert nib.aff2axcodes(grid.affine) == ("L", "I", "A") and grid.header.get_zooms() == (1, 1, 1)
    for name in VOLUMES:
        image = load_img(bert.folder / f"mri/{name}.mgz")
        assert image.shape == (256, 256, 256) and np.array_equal(image.affine, grid.affine)
    raw = nib.load(bert.folder / "mri/rawavg.mgz")
    assert np.array_equal(raw.dataobj, bert.scan.data) and np.allclose(raw.affine, bert.scan.affine)
    assert np.allclose(grid.header["Pxyz_c"], raw.header["Pxyz_c"])
    for hemi, side in (("lh", bert.cortex.left), ("rh", bert.cortex.right)):
        for path in (bert.folder / f"surf/{hemi}.{name}" for name in MESHES):
            points, triangles, geometry = read_geometry(path, read_metadata=True)
            assert np.array_equal(triangles, side.white.triangles) and np.isfinite(points).all()
            assert np.allclose(geometry["cras"], grid.header["Pxyz_c"])
            assert np.array_equal([geometry[f"{axis}ras"] for axis in "xyz"], grid.header["Mdc"])
            if path.suffix != ".reg":  # an ending that nilearn knows from no one
                assert load_surf_mesh(path).n_vertices == len(points)
        for path in (bert.folder / f"surf/{hemi}.{name}" for name in VALUES):
            assert len(read_morph_data(path)) == len(points)
            if path.suffix != ".volume":
                assert len(load_surf_data(path)) == len(points)
        assert np.array_equal(read_morph_data(bert.folder / f"surf/{hemi}.thickness"), side.thickness)
        annotation, label = (bert.folder / f"label/{hemi}.{name}" for name in ("aparc.annot", "cortex.label"))
        assert np.array_equal(read_annot(annotation)[0].clip(0), side.parcels)
        assert np.array_equal(read_label(label), np.flatnonzero(load_surf_data(annotation) > 0))
        assert np.array_equal(load_surf_data(label), read_label(label))


def test_every_file_names_softvox_and_no_path(bert):
    for path in (path for path in bert.folder.rglob("[!.]*") if path.is_file()):
        content = igzip.decompress(path.read_bytes())[-500:] if path.suffix == ".mgz" else path.read_bytes()
        assert b"softvox" in content, path
        assert b"Jane_Doe" not in content and bytes(bert.folder.parent) not in content


def test_the_surfaces_lie_on_an_oblique_left_handed_scan(askew):
    t1, ribbon, aseg, parcels = (
        nib.load(askew / f"mri/{name}.mgz") for name in ("T1", "ribbon", "aseg", "aparc+aseg")
    )
    to_voxels, intensities = np.linalg.inv(t1.header.get_vox2ras_tkr()), np.asarray(t1.dataobj)
    ribbon, aseg, parcels = (np.asarray(image.dataobj) for image in (ribbon, aseg, parcels))
    for hemi, inner, base in (("lh", 2, 1000), ("rh", 41, 2000)):
        labels = read_annot(askew / f"label/{hemi}.aparc.annot")[0]
        white, pial = (
            apply_affine(to_voxels, read_geometry(askew / f"surf/{hemi}.{name}")[0][labels > 0])
            for name in ("white", "pial")
        )
        # Any shift takes the white surface off the border, where the intensity is all but constant.
        spreads = [
            ndimage.map_coordinates(intensities, (white[::9] + shift).T, float, order=1).std()
            for shift in (0, *np.eye(3) * 0.7, *np.eye(3) * -0.7)
        ]
        assert np.argmin(spreads) == 0
        middle = tuple(np.rint((white + pial) / 2).astype(int).T)
        assert np.mean(ribbon[middle] == inner + 1) > 0.95
        assert np.mean(parcels[middle] == base + labels[labels > 0]) > 0.85
        assert dice(ribbon == inner + 1, aseg == inner + 1) > 0.8
    assert np.median(intensities[aseg == 2]) == pytest.approx(110, abs=4)
    assert not (aseg == 24).any()


def test_mne_finds_the_precuneus_and_morphs(bert, askew, subjects):
    shared = {"subjects_dir": subjects, "verbose": "error"}
    for subject in ("bert", "askew"):
        labels = {label.name: label for label in mne.read_labels_from_annot(subject, **shared)}
        assert len(labels) == 68
        place = mne.vertex_to_mni(labels["precuneus-lh"].vertices, 0, subject, **shared).mean(axis=0)
        assert np.linalg.norm(place - (-10, -57, 38)) < 12
        usual = average("left")
        expected = usual.white.vertices[usual.desikan_killiany.labels == 25].mean(axis=0)
        assert np.linalg.norm(place - expected) < 4
    space = mne.setup_source_space("bert", "oct5", add_dist=False, **shared)
    vertices = [side["vertno"] for side in space]
    assert list(map(len, vertices)) == [1026, 1026]
    heights = np.concatenate([mne.vertex_to_mni(vertices[n], n, "bert", **shared) for n in (0, 1)])
    with warnings.catch_warnings(action="ignore"):
        estimate = mne.SourceEstimate(heights, vertices, 0, 1, "bert")
        morphed = mne.compute_source_morph(estimate, "bert", "askew", spacing=3, smooth="nearest", **shared)
    morphed = morphed.apply(estimate)
    there = np.concatenate([mne.vertex_to_mni(morphed.vertices[n], n, "askew", **shared) for n in (0, 1)])
    assert np.median(np.linalg.norm(morphed.data - there, axis=1)) < 5


def test_the_stats_hold_what_segment_measures(bert):
    found = bert.segmented
    rows, measures = table((bert.folder / "stats/aseg.stats").read_text())
    assert {len(row) for row in rows} == {10} and "CSF" not in [row[4] for row in rows]
    for row in rows:
        assert float(row[3]) == pytest.approx(1000 * found.region_volumes[row[4]], abs=0.06)
    assert measures["eTIV"] == pytest.approx(1000 * found.volumes["ICV"])
    brain = 1000 * (found.volumes["brain"] - found.region_volumes["Brain-Stem"])
    assert measures["BrainSegVolNotVent"] == pytest.approx(brain, rel=0.05)
    rows, measures = table((bert.folder / "stats/rh.aparc.stats").read_text())
    assert len(rows) == 34 and {len(row) for row in rows} == {10}
    for name, _, area, volume, thickness, *_ in rows:
        assert float(area) == pytest.approx(bert.cortex.area[f"ctx-rh-{name}"], abs=0.51)
        assert float(volume) == pytest.approx(1000 * bert.cortex.volume[f"ctx-rh-{name}"], abs=0.51)
        assert float(thickness) == pytest.approx(bert.cortex.thickness[f"ctx-rh-{name}"], abs=6e-4)
    assert measures["MeanThickness"] == pytest.approx(bert.cortex.thickness["ctx-rh"], abs=1e-4)


@pytest.mark.parametrize("name", ["aseg.stats", "lh.aparc.stats"])
def test_the_stats_have_freesurfers_layout(bert, shared_data, name):
    def layout(path):
        text = (
            path.read_text().replace("Itensity", "Intensity").replace("CortexVol Total", "CortexVol, Total")
        )
        lines = re.findall(r"^# (?:TableCol|NTableCols|ColHeaders).*", text, re.MULTILINE)
        return [line.split() for line in lines], re.findall(
            r"^# Measure (.*), [\d.]+(, .*)", text, re.MULTILINE
        )

    ours, theirs = layout(bert.folder / "stats" / name), layout(shared_data / "cortex/aomic-1" / name)
    assert ours[0] == theirs[0]
    assert ours[1] == [measure for measure in theirs[1] if measure in ours[1]] and len(ours[1]) > 8
    assert all(re.search("Holes|VentSurf|VentVox", words) for words, _ in {*theirs[1]} - {*ours[1]})


def test_what_is_cut_off_gets_no_number(bert):
    atlas, left = bert.cortex.desikan_killiany, bert.cortex.left
    cut = atlas.rows["ctx-lh-cuneus"]._replace(thickness_mm=np.nan, coverage=0.5)
    left = replace(left, in_view=average("left").desikan_killiany.labels != 5)
    atlas = atlas._replace(rows=atlas.rows | {"ctx-lh-cuneus": cut, "ctx-lh": cut})
    cortex = replace(bert.cortex, left=left, desikan_killiany=atlas)
    totals = brain_measures(bert.segmented.segmentation, cortex, Volumes(*np.zeros((6, 1))))
    rows, measures = table(aparc_stats(cortex, left, left.thickness, totals, "bert").decode())
    assert [row[0] for row in rows if "nan" in row[:7]] == ["cuneus"] and set(rows[3][2:]) == {"nan"}
    assert np.isnan([measures["WhiteSurfArea"], measures["CortexVol"], totals["BrainSeg"]]).all()
    assert totals["rhCortex"] > 0


def test_a_failed_scan_gets_only_its_report(bert, tmp_path, monkeypatch):
    monkeypatch.setattr(
        api, "subject_files", lambda *_: {"surf/lh.white": b"", "scripts/recon-all.done": b""}
    )
    bert.save(tmp_path)
    failed = replace(bert, judgement=replace(bert.judgement, faults=["It is spoilt."]))
    with pytest.raises(InputError, match="spoilt"):
        failed.save_unless_failed(tmp_path)
    assert {path.name for path in tmp_path.rglob("[!.]*.*")} == {"report.html", "quality.json"}


def test_a_real_subject_is_refused_before_the_work(cli, bert, tmp_path, monkeypatch):
    monkeypatch.delattr(api, "segment_tissue")
    (tmp_path / "real/surf").mkdir(parents=True)
    (tmp_path / "real/surf/lh.smoothwm").write_text("theirs")
    run = cli("recon-all", "-i", bert.inputs[0], "-s", "real", "-sd", tmp_path, "-all")
    assert run.status == 2 and "lh.smoothwm" in run.err and "--force" in run.err
    assert len(list(tmp_path.rglob("*"))) == 3


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("-s a -all -FLAIRpial", "-FLAIRpial would"),
        ("-subcortseg -all", "-subcortseg is no flag"),
        ("-s a -all -isrunning", "-isrunning is no flag"),
        ("-s a -autorecon1", "-autorecon1"),
        ("-s a -all -i second.nii", "-i once"),
        ("-s -all", "a value after -s"),
        ("-s a", "expected -all"),
        ("-s ../a -all -sd .", "no folder in it"),
        ("-s .. -all -sd .", "no folder in it"),
        ("-s a -all", "SUBJECTS_DIR"),
        ("-s a -all -sd . -threads 0", "1 or more threads"),
    ],
)
def test_what_cannot_be_honored_is_refused_by_name(cli, flags, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SUBJECTS_DIR", raising=False)
    run = cli("recon-all", "-i", "T1.nii", *flags.split())
    assert run.status == 2 and said in run.err and run.err.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_color_tables_name_every_label(bert):
    numbers, colors = mne.read_freesurfer_lut(bert.folder / "label/aparc+aseg_freeview.txt")
    known_numbers, known_colors = mne.read_freesurfer_lut()
    assert set(np.unique(bert.cortex.image)) - {24} <= set(numbers.values())
    for name in ("Left-Hippocampus", "ctx-rh-insula"):
        assert numbers[name] == known_numbers[name] and np.array_equal(colors[name], known_colors[name])
    lines = (bert.folder / "label/aparc+aseg_itksnap.txt").read_text().splitlines()
    assert '   17 220 216  20 1 1 1 "Left-Hippocampus"' in lines and len(lines) == len(numbers) + 2


def test_a_result_gives_images_and_shows_itself(bert):
    found = bert.segmented
    for array in (found.parcels, found.fractions["GM"], found.regions == 17):
        image = nib.Nifti1Image.from_bytes(found.image(array).to_bytes())
        assert np.array_equal(image.dataobj, array) and np.allclose(image.affine, bert.scan.affine)
    with pytest.raises(InputError, match="shape"):
        found.image(found.mask[1:])
    (page,) = re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', found._repr_html_()).groups()
    assert unescape(page) == (bert.folder / "report.html").read_text()
