import numpy as np
import pytest
from nibabel.affines import apply_affine

from softvox import InputError
from softvox.cortex.fsaverage import sphere
from softvox.io.freesurfer.conform import Conformed
from softvox.io.freesurfer.folder import SubjectOutputs
from softvox.space.scan import LabelImage, Scan
from softvox.space.voxelize import voxelize

NAMES = ("report.html", "mri/T1.mgz", "surf/lh.white")


def run(folder, source, force=False, names=NAMES, inputs=()):
    contents = {folder / name: source.encode() for name in names}
    SubjectOutputs(list(contents), source, inputs, force).write(contents, is_whole=True)


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("theirs")


def shown(folder):
    return {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("[!.]*") if p.is_file()}


def test_a_real_subject_is_kept_whole_even_by_force(tmp_path):
    theirs = ("mri/T1.mgz", "surf/lh.smoothwm", "stats/lh.aparc.a2009s.stats")
    put(tmp_path, *theirs, "mri/orig/001.mgz", "mri/flair/1.dcm", "notes.txt")
    before, inputs = shown(tmp_path), [tmp_path / "mri/orig/001.mgz", tmp_path / "mri/flair", tmp_path]
    with pytest.raises(InputError, match="not from this scan"):
        run(tmp_path, "a", inputs=inputs)
    assert shown(tmp_path) == before
    run(tmp_path, "a", force=True, inputs=inputs)
    kept = ("mri/orig/001.mgz", "mri/flair/1.dcm", "notes.txt", *(f"replaced/1/{name}" for name in theirs))
    assert shown(tmp_path) == dict.fromkeys(NAMES, "a") | dict.fromkeys(kept, "theirs")


def test_a_rerun_replaces_only_its_own(tmp_path, caplog):
    run(tmp_path, "a")
    put(tmp_path, "bem/a-src.fif", "surf/.softvox-killed.part")
    run(tmp_path, "a")
    assert "a-src.fif" in caplog.text and not list(tmp_path.rglob("*.part"))
    with pytest.raises(InputError):
        run(tmp_path, "b")
    run(tmp_path, "b", force=True)
    assert shown(tmp_path) == dict.fromkeys(NAMES, "b") | {"replaced/1/bem/a-src.fif": "theirs"}
    put(tmp_path, "surf/lh.white")
    with pytest.raises(InputError, match="edited"):
        run(tmp_path, "b")
    run(tmp_path, "b", names=NAMES[:1])
    assert shown(tmp_path).keys() == {"report.html", "surf/lh.white", "replaced/1/bem/a-src.fif"}


def test_the_grid_moves_only_to_hold_the_brain():
    scan = Scan(np.zeros((100, 100, 200)), np.diag([2.0, 2, 2, 1]))
    assert Conformed.of(scan, np.array([[40, 30, 150], [160, 170, 290]])).center.tolist() == [100, 100, 200]
    assert Conformed.of(scan, np.array([[40, 30, 250], [160, 170, 390]])).center.tolist() == [100, 100, 270]


def test_labels_halfway_between_voxels_keep_their_size():
    labels = np.full((21, 21, 21), 2, np.int16)
    labels[5:9, 5:15, 5:15] = 1001
    image = LabelImage(labels, np.eye(4))
    conformed = Conformed.of(image, np.zeros((1, 3))).labels(image)
    assert 300 <= np.count_nonzero(conformed == 1001) <= 400


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_sphere_fills_the_voxels_within_its_radius(mirror):
    affine = np.array([[0, 5.0 * mirror, 0, -90 * mirror], [0, 0, 6, -60], [7, 1, 0, -120], [0, 0, 0, 1]])
    inside = voxelize(sphere(), (30, 40, 25), affine)  # which cuts it on several sides
    radii = np.linalg.norm(apply_affine(affine, np.moveaxis(np.indices(inside.shape), 0, -1)), axis=-1)
    assert inside[radii < 99.9].all() and not inside[radii > 100.01].any()
