"""The shipped weights on heads made from the MNI template, which they never saw."""

import os
import platform
import subprocess
import sys
from functools import cache

import nibabel as nib
import numpy as np
import pytest
from phantoms import dice, template_phantom
from scipy import ndimage
from scipy.spatial.transform import Rotation

from softvox.anatomy import find_anatomy
from softvox.anatomy.labeller import CERTAIN
from softvox.anatomy.labels import LOBES, REGIONS
from softvox.errors import InputError
from softvox.io.scans import read_scan
from softvox.space.scan import Scan
from softvox.threads import thread_limit

NUMBER = {label.name: label.number for label in REGIONS}


def labelled(data, affine):
    anatomy = find_anatomy(Scan(data, affine))
    return anatomy, *(image.data for image in anatomy.labels(data.shape, affine))


@cache
def head(contrast="t1", skull=True):
    phantom = template_phantom(contrast, skull=skull)
    return phantom, *labelled(phantom.data, phantom.affine)


def made_of(regions, tissue):
    return np.isin(regions, [label.number for label in REGIONS if label.tissue == tissue])


def middle(mask, affine):
    return nib.affines.apply_affine(affine, ndimage.center_of_mass(mask))


def total(anatomy, word=""):
    numbers = [region.number for region in REGIONS if word in region.name]
    return anatomy.votes.totals[numbers].sum() / CERTAIN * abs(np.linalg.det(anatomy.affine)) / 1000


@pytest.mark.parametrize("skull", [True, False])
@pytest.mark.parametrize("contrast", ["t1", "t2", "flair"])
def test_tissues_on_any_contrast(contrast, skull):
    phantom, anatomy, regions, _ = head(contrast, skull)
    assert dice(made_of(regions, "GM"), phantom.labels == 1) > 0.8
    assert dice(made_of(regions, "WM"), phantom.labels == 2) > 0.8
    beyond = ndimage.distance_transform_edt(~phantom.mask, 2) > 6  # scalp, eyes and neck
    # The phantom has no basal cisterns or sagittal sinus, and the network leaves a little room for them.
    assert np.count_nonzero(~np.isin(regions[beyond], (0, 24))) < 60  # half a milliliter
    assert np.count_nonzero(regions[beyond]) < 0.012 * phantom.mask.sum()
    assert np.mean(regions[np.isin(phantom.labels, (1, 2))] > 0) > 0.99
    assert anatomy.mass_ml < 2


def test_regions_and_lobes_lie_where_atlases_put_them():
    phantom, _, regions, lobes = head()
    nuclei = {
        "Hippocampus": (26, -21, -14),
        "Thalamus": (12, -19, 7),
        "Putamen": (26, 2, -1),
        "Caudate": (13, 10, 9),
    }
    for name, (x, y, z) in nuclei.items():
        for side, sign in (("Left", -1), ("Right", 1)):
            found = middle(regions == NUMBER[f"{side}-{name}"], phantom.affine)
            assert np.linalg.norm(found - (sign * x, y, z)) < 6
    assert np.array_equal(lobes > 0, np.isin(regions, (3, 42)))
    at = {lobe.name: middle(lobes == lobe.number, phantom.affine) for lobe in LOBES}
    assert at["Left-Frontal"][1] > at["Left-Parietal"][1] > at["Left-Occipital"][1]
    assert at["Right-Temporal"][2] < at["Right-Insula"][2] < at["Right-Parietal"][2]
    assert at["Left-Insula"][0] < at["Left-Cingulate"][0] < 0 < at["Right-Cingulate"][0]


def test_probabilities_agree_with_the_volumes():
    _, anatomy, *_ = head()
    probability = anatomy.probability([17, 53])
    assert probability.data.max() <= 1 and np.any((probability.data > 0.2) & (probability.data < 0.8))
    assert probability.data.sum() * probability.voxel_ml == pytest.approx(
        total(anatomy, "Hippocampus"), rel=1e-3
    )


def test_labels_are_the_largest_interpolated_probability():
    phantom, anatomy, regions, _ = head()
    probability = anatomy.probability([10])
    share = ndimage.affine_transform(
        probability.data, np.linalg.solve(probability.affine, phantom.affine), 0, regions.shape, order=1
    )
    assert np.mean(regions[share > 0.5] == 10) > 0.995 and share[regions == 10].min() > 0.15


def test_axis_order_padding_and_scale_change_nothing():
    phantom, _, regions, _ = head(skull=False)
    padded = np.pad(phantom.data * 1e4, 9, constant_values=0)
    affine = phantom.affine @ nib.affines.from_matvec(np.eye(3), [-9, -9, -9])
    turned = nib.Nifti1Image(np.where(padded, padded, np.nan), affine).as_reoriented(
        [[2, -1], [0, 1], [1, -1]]
    )
    again = nib.as_closest_canonical(
        nib.Nifti1Image(labelled(turned.get_fdata(), turned.affine)[1], turned.affine)
    )
    assert np.mean((np.asarray(again.dataobj)[9:-9, 9:-9, 9:-9] != regions)[regions > 0]) < 0.003


def test_a_z_scored_brain_is_read():
    phantom, _, regions, _ = head(skull=False)
    brain = phantom.data[phantom.mask]
    again = labelled((phantom.data - brain.mean()) / brain.std() * phantom.mask, phantom.affine)[1]
    assert dice(made_of(again, "GM"), made_of(regions, "GM")) > 0.93


@pytest.mark.parametrize(("size", "degrees"), [(0.6, (0, 0, 0)), (0.9, (30, -15, 20))])
def test_a_small_or_tilted_head_is_set_straight(size, degrees):
    phantom, upright, regions, _ = head()
    move = nib.affines.from_matvec(
        size * Rotation.from_rotvec(degrees, degrees=True).as_matrix(), [40, -90, 300]
    )
    anatomy, again, _ = labelled(phantom.data, move @ phantom.affine)
    assert anatomy.pose.size == pytest.approx(size * upright.pose.size, rel=0.02)
    assert total(anatomy) == pytest.approx(size**3 * total(upright), rel=0.02)
    assert np.mean((again == regions)[regions > 0]) > 0.9


@pytest.mark.parametrize("axes", [np.diag([1, -1, 1]), np.eye(3)[[2, 0, 1]]])
def test_a_brain_that_lies_against_its_header_is_found_as_it_lies(axes):
    phantom, anatomy, regions, _ = head(skull=False)
    turned, found, _ = labelled(phantom.data, nib.affines.from_matvec(axes.astype(float)) @ phantom.affine)
    assert anatomy.pose.turn_degrees < 5 and turned.pose.turn_degrees > 110
    assert dice(np.isin(found, (17, 53)), np.isin(regions, (17, 53))) > 0.9


def test_spikes_and_a_missing_top_hardly_move_the_hippocampus():
    phantom, _, regions, _ = head()
    data = phantom.data.copy()
    data.flat[np.random.default_rng(0).integers(data.size, size=500)] = 50 * data.max()
    data[:, :, 62:] = 0
    assert dice(np.isin(labelled(data, phantom.affine)[1], (17, 53)), np.isin(regions, (17, 53))) > 0.9


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (np.zeros((40, 40, 40)), "constant"),
        (np.ones((40, 40, 40, 2)), "3-D"),
        (np.random.default_rng(0).random((60, 60, 60)), "no brain"),
        (np.random.default_rng(0).random((2, 2, 1)), "no brain"),
    ],
)
def test_what_is_no_brain_is_refused(data, words):
    with pytest.raises(InputError, match=words):
        find_anatomy(Scan(data, np.diag([3.0, 3, 3, 1])))


@pytest.mark.parametrize("threads", [1, 3])
def test_every_thread_count_gives_the_same_bits(threads):
    phantom, anatomy, regions, lobes = head()
    with thread_limit(threads):
        again, *images = labelled(phantom.data, phantom.affine)
    assert total(again) == total(anatomy) and np.array_equal(images, [regions, lobes])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for another x86 processor")
def test_a_processor_with_only_avx2_gives_the_same_labels_without_torch(tmp_path):
    phantom, _, regions, _ = head()
    np.savez(tmp_path / "head.npz", data=phantom.data, affine=phantom.affine)
    script = """
import sys, numpy as np
from softvox.anatomy import find_anatomy
from softvox.space.scan import Scan
scan = Scan(**np.load("head.npz"))
np.save("regions.npy", find_anatomy(scan).labels(scan.data.shape, scan.affine)[0].data)
assert not {"torch", "sklearn"} & set(sys.modules)
"""
    haswell = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | haswell, check=True)
    assert np.mean((np.load(tmp_path / "regions.npy") != regions)[regions > 0]) < 0.001


def test_one_real_head_in_three_contrasts(shared_data):
    scans = [
        read_scan(shared_data / f"clinical/p01-visit2/{name}.nii.gz").scan for name in ("t1", "t2", "flair")
    ]
    volumes = np.array([[total(found), total(found, "Hippocampus")] for found in map(find_anatomy, scans)])
    assert np.all(np.ptp(volumes, axis=0) / volumes.mean(0) < (0.03, 0.08))
