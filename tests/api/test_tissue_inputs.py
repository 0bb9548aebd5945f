"""Scans as users bring them: each gives the clean scan's labels, or a refusal that says why."""

import gzip

import nibabel as nib
import numpy as np
import pytest
from phantoms import CODES, Phantom, dice, template_phantom
from scipy import ndimage
from scipy.io import netcdf_file
from scipy.spatial.transform import Rotation

from softvox import InputError, segment_tissue


@pytest.fixture(scope="module")
def phantom():
    return template_phantom()


@pytest.fixture(scope="module")
def clean(phantom):
    return segment_tissue(phantom.image())


def assert_same(labels, clean, thousandths=3):
    assert np.count_nonzero(labels != clean.labels) <= thousandths / 1000 * np.count_nonzero(clean.labels)


def saved(image, path):
    nib.save(image, path)
    return path


@pytest.mark.parametrize("orientation", ["LPI", "ASL", "SRP", "PIR"])
def test_axis_order_and_flips(phantom, clean, orientation):
    turn = nib.orientations.axcodes2ornt(orientation)
    turned = phantom.image().as_reoriented(turn)
    result = segment_tissue(turned)
    assert np.allclose(result.affine, turned.affine)
    assert np.array_equal(result.labels, nib.orientations.apply_orientation(clean.labels, turn))


@pytest.mark.parametrize("shear", [0, 0.15])
def test_oblique_and_sheared(phantom, clean, shear):
    linear = Rotation.from_euler("xyz", [25, -10, 15], degrees=True).as_matrix() @ [
        [1, shear, 0],
        [0, 1, 0],
        [0, 0, 1],
    ]
    affine = nib.affines.from_matvec(linear) @ phantom.affine
    result = segment_tissue(phantom.image(affine=affine))
    assert_same(result.labels, clean)
    assert np.allclose(result.affine, affine, atol=1e-4)
    assert result.volumes["mask"] == pytest.approx(clean.volumes["mask"])


def test_fourth_axis_of_length_one(phantom, clean):
    assert np.array_equal(segment_tissue(phantom.image(phantom.data[..., None])).labels, clean.labels)


def test_series_is_refused_with_its_shape(phantom):
    with pytest.raises(InputError, match="115×133×111×3"):
        segment_tissue(phantom.image(np.stack([phantom.data] * 3, axis=-1)))


@pytest.mark.parametrize(
    "cut", [np.s_[:, :, 54:55], np.s_[45:46], np.s_[:, 66:67], np.s_[:, :, 54], np.s_[:, :, 53:56]]
)
def test_single_slice(phantom, cut, tmp_path):
    result = segment_tissue(phantom.image(phantom.data[cut]))
    assert all(dice(result.labels == code, phantom.labels[cut] == code) > 0.9 for code in CODES)
    assert result.is_partial
    assert nib.load(result.save(tmp_path)["dseg.nii.gz"]).shape == phantom.data[cut].shape


def test_thick_slices(phantom):
    def thicker(array):
        return array.reshape(*array.shape[:-1], -1, 3).mean(axis=-1)

    affine = phantom.affine @ nib.affines.from_matvec(np.diag([1, 1, 3]), [0, 0, 1])
    fractions = thicker(phantom.fractions)
    thick = Phantom(thicker(phantom.data) * (fractions.sum(axis=0) > 0.5), fractions, affine)
    result = segment_tissue(thick.image())
    assert all(dice(result.labels == code, thick.labels == code) > 0.94 for code in (1, 2))
    assert not result.is_partial


@pytest.mark.parametrize(
    ("dtype", "factor"),
    [("u1", 0.2), ("<i2", 1), (">i2", 1), (">f4", 1), ("f8", 1), ("f4", 1e-4), ("f4", 1e4)],
)
def test_data_types_and_scales(phantom, clean, dtype, factor, tmp_path):
    data = phantom.data * factor
    data = (data if "f" in dtype else np.round(data)).astype(dtype)
    header = nib.Nifti1Header(endianness=">" if ">" in dtype else "<")
    path = saved(nib.Nifti1Image(data, phantom.affine, header, dtype=data.dtype), tmp_path / "scan.nii.gz")
    assert_same(segment_tissue(path).labels, clean)


def test_scaled_file_gives_unscaled_labels(phantom, clean, tmp_path):
    path = saved(nib.Nifti1Image(phantom.data, phantom.affine, dtype=np.int16), tmp_path / "scan.nii")
    assert nib.load(path).dataobj.slope != 1
    labels = nib.load(segment_tissue(path).save(tmp_path)["dseg.nii.gz"])
    assert (labels.get_data_dtype(), labels.dataobj.slope, labels.dataobj.inter) == (np.uint8, 1, 0)
    assert_same(np.asarray(labels.dataobj), clean)


def z_scores(data, region):
    return (data - data[region].mean()) / data[region].std()


BACKGROUNDS = {
    "nan": lambda data, mask: np.where(mask, data, np.nan),
    "infinite": lambda data, mask: np.where(mask, data, np.inf),
    "mixed": lambda data, mask: np.where(
        mask, data, np.random.default_rng(0).choice([0, np.nan, -np.inf], mask.shape)
    ),
    "negative rim": lambda data, mask: np.where(ndimage.binary_dilation(mask) & ~mask, -12, data),
    "ripples": lambda data, mask: np.where(mask, data, np.random.default_rng(0).normal(0, 0.5, mask.shape)),
    "negative everywhere": lambda data, mask: np.where(
        mask, data, -np.random.default_rng(0).random(mask.shape)
    ),
    "z-scored whole": lambda data, mask: z_scores(data, np.ones_like(mask)),
    "z-scored on zeros": lambda data, mask: np.where(mask, z_scores(data, mask), 0),
    "z-scored on minus ten": lambda data, mask: np.where(mask, z_scores(data, mask), -10),
    "z-scored on its minimum": lambda data, mask: np.where(
        mask, z_scores(data, mask), z_scores(data, mask)[mask].min()
    ),
}


@pytest.mark.parametrize("kind", BACKGROUNDS)
def test_backgrounds(phantom, clean, kind):
    data = BACKGROUNDS[kind](phantom.data, phantom.mask).astype(np.float32)
    assert_same(segment_tissue(phantom.image(data)).labels, clean)


@pytest.mark.parametrize("is_vessel", [False, True])
def test_very_bright_voxels(phantom, clean, is_vessel):
    data = phantom.data.copy()
    if is_vessel:
        data[40:43, 45:80, 60:63] *= 50
    else:
        data.flat[np.random.default_rng(0).choice(np.flatnonzero(phantom.mask), 400)] *= 50
    result = segment_tissue(phantom.image(data))
    assert_same(result.labels, clean)
    assert result.tissues.model.means == pytest.approx(clean.tissues.model.means, rel=0.01)


def test_wide_padding(phantom, clean):
    result = segment_tissue(phantom.image(np.pad(phantom.data, 50)))
    assert np.array_equal(result.labels, np.pad(clean.labels, 50))


@pytest.mark.parametrize("cut", [np.s_[:, :, :72], np.s_[:, :, 28:], np.s_[:, :96]])
def test_cut_off_brain_is_marked_everywhere(phantom, cut, cli, tmp_path):
    run = cli("segment", saved(phantom.image(phantom.data[cut]), tmp_path / "cut.nii"), "-o", tmp_path)
    for text in (
        run.out,
        (tmp_path / "cut_volumes.tsv").read_text(),
        (tmp_path / "cut_report.html").read_text(),
    ):
        assert "partial" in text
    labels = np.asarray(nib.load(tmp_path / "cut_dseg.nii.gz").dataobj)
    assert all(dice(labels == code, phantom.labels[cut] == code) > 0.93 for code in CODES)


def test_tight_crop_is_not_partial(phantom, clean):
    (box,) = ndimage.find_objects(phantom.mask.astype(int))
    result = segment_tissue(phantom.image(phantom.data[box]))
    assert not result.is_partial
    assert np.array_equal(result.labels, clean.labels[box])


@pytest.mark.parametrize(("value", "shift"), [(255, 0), (0.988, 0), (1, 1e-5)])
def test_mask_values_and_rounding(phantom, clean, value, shift):
    affine = phantom.affine + np.outer([1, 1, 1, 0], [shift] * 4)
    mask = phantom.image((phantom.mask * value).astype(np.float32), affine)
    junk = np.where(phantom.mask, phantom.data, np.random.default_rng(0).uniform(0, 2000, phantom.mask.shape))
    result = segment_tissue(phantom.image(junk.astype(np.float32)), mask=mask)
    assert np.array_equal(result.mask, clean.mask)
    assert_same(result.labels, clean, 10)  # the networks also see what lies around the mask


def test_mask_on_another_grid(phantom, clean):
    fine = np.kron(phantom.mask, np.ones((2, 2, 2), np.uint8))
    mask = phantom.image(fine, phantom.affine @ nib.affines.from_matvec(np.eye(3) / 2, [-0.25] * 3))
    scan = phantom.image(np.where(phantom.mask, phantom.data, np.float32(900)))
    assert_same(segment_tissue(scan, mask=mask.as_reoriented([[1, -1], [0, 1], [2, 1]])).labels, clean)


@pytest.mark.parametrize("shift", [100, 1000])
def test_mask_that_misses_the_brain(phantom, shift):
    mask = phantom.image(
        phantom.mask.astype(np.uint8), nib.affines.from_matvec(np.eye(3), [shift, 0, 0]) @ phantom.affine
    )
    with pytest.raises(InputError, match="mask"):
        segment_tissue(phantom.image(), mask=mask)


def test_excluded_lesion(phantom, clean):
    lesion = np.zeros(phantom.mask.shape, np.uint8)
    lesion[66:80, 58:76, 58:70], lesion[70:76, 62:72, 61:67] = 1, 4
    first, second = (
        segment_tissue(
            phantom.image(np.where(lesion, np.float32(level), phantom.data)), exclude=phantom.image(lesion)
        )
        for level in (0, 1800)
    )
    assert np.array_equal(first.labels == 7, lesion > 0)
    assert np.array_equal(first.labels, second.labels)
    assert all(first.volumes[name] == second.volumes[name] for name in ("GM", "WM", "CSF"))
    assert_same(np.where(lesion, clean.labels, first.labels), clean)
    assert first.volumes["mask"] == pytest.approx(clean.volumes["mask"] - np.count_nonzero(lesion) * 0.008)
    assert not sum(first.fractions.values())[lesion > 0].any()


def test_both_forms_are_carried_over(phantom, clean, tmp_path):
    image = phantom.image()
    image.set_qform(np.diag([-2.0, 2, 2, 1]), 1)
    image.set_sform(phantom.affine, 4)
    image.header["descrip"] = b"Jane Doe"
    result = segment_tissue(saved(image, tmp_path / "scan.nii"))
    assert result.volumes == pytest.approx(clean.volumes)
    for path in result.save(tmp_path / "out").values():
        if path.suffix == ".gz":
            header = nib.load(path).header
            assert (header["qform_code"], header["sform_code"], header["descrip"]) == (1, 4, b"")
            assert np.array_equal(header.get_qform(), image.get_qform())
            assert np.array_equal(header.get_sform(), image.get_sform())


@pytest.mark.parametrize(("unit", "factor"), [("meter", 1e-3), ("micron", 1e3)])
def test_units(phantom, clean, unit, factor, tmp_path):
    image = phantom.image(affine=np.diag([factor] * 3 + [1]) @ phantom.affine)
    image.header.set_xyzt_units(unit)
    result = segment_tissue(saved(image, tmp_path / "scan.nii"))
    assert result.volumes["GM"] == pytest.approx(clean.volumes["GM"], rel=1e-3)
    assert nib.load(result.save(tmp_path)["dseg.nii.gz"]).header.get_xyzt_units()[0] == unit


def computed_tomography(phantom):
    bone = ndimage.binary_dilation(phantom.mask, iterations=2)
    noise = np.random.default_rng(0).normal(0, 3, bone.shape)
    return (
        np.select([phantom.mask, bone], [np.tensordot([8, 40, 30], phantom.fractions, 1), 1200], -1000)
        + noise
    )


NO_MRI = {
    "constant": (lambda phantom: np.full(phantom.mask.shape, 5), "constant"),
    "empty": (lambda phantom: np.zeros(phantom.mask.shape), "empty"),
    "all NaN": (lambda phantom: np.full(phantom.mask.shape, np.nan), "empty"),
    "two-valued": (lambda phantom: phantom.mask, "two-valued"),
    "tissue labels": (lambda phantom: phantom.labels, "label map"),
    "atlas": (
        lambda phantom: (
            phantom.mask * (1 + (np.indices(phantom.mask.shape) // 12 * [[[[1]]], [[[6]]], [[[42]]]]).sum(0))
        ),
        "label map",
    ),
    "CT": (computed_tomography, "CT"),
    "noise": (
        lambda phantom: phantom.mask * np.random.default_rng(0).normal(500, 30, phantom.mask.shape),
        "no brain",
    ),
}


@pytest.mark.parametrize("kind", NO_MRI)
def test_what_is_no_mri(phantom, kind):
    make, reason = NO_MRI[kind]
    with pytest.raises(InputError, match=reason):
        segment_tissue(phantom.image(make(phantom).astype(np.float32)))


def with_dimensions(content, *lengths):
    return content[:42] + np.array(lengths, "<i2").tobytes() + content[48:]


DAMAGES = {
    "cut.nii": lambda content: content[: len(content) // 2],
    "cut.nii.gz": lambda content: gzip.compress(content)[:300_000],
    "no checksum.nii.gz": lambda content: gzip.compress(content)[:-6],
    "flipped.nii.gz": lambda content: (
        (packed := gzip.compress(content, 0))[:600_000] + b"\xff" + packed[600_001:]
    ),
    "empty.nii": lambda content: b"",
    "text.nii.gz": lambda content: b"not a scan" * 100,
    "huge.nii": lambda content: with_dimensions(content, 30000, 30000, 30000),
    "large.nii.gz": lambda content: gzip.compress(with_dimensions(content, 700, 700, 700)),
    "negative.nii": lambda content: with_dimensions(content, -5, 70, 70),
}


@pytest.mark.parametrize("name", DAMAGES)
def test_damaged_files(phantom, name, cli, tmp_path):
    (tmp_path / name).write_bytes(DAMAGES[name](phantom.image().to_bytes()))
    run = cli("segment", tmp_path / name, "-o", tmp_path / "out")
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert name in run.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "kind", "stem"),
    [
        ("a.nii", nib.Nifti1Image, "a"),
        ("my scan v1.2 é.nii.gz", nib.Nifti1Image, "my scan v1.2 é"),
        ("A.NII.GZ", nib.Nifti1Image, "A"),
        ("two.nii.gz", nib.Nifti2Image, "two"),
        ("pair.hdr", nib.Nifti1Pair, "pair"),
        ("pair.img", nib.Nifti1Pair, "pair"),
        ("orig.mgz", nib.MGHImage, "orig"),
    ],
)
def test_formats_and_names(phantom, clean, name, kind, stem, tmp_path):
    segment_tissue(saved(kind(phantom.data, phantom.affine), tmp_path / name)).save(tmp_path)
    labels = nib.load(tmp_path / f"{stem}_dseg.nii.gz")
    assert np.array_equal(labels.dataobj, clean.labels)
    assert np.allclose(labels.affine, phantom.affine)


def test_minc(phantom, clean, tmp_path):
    with netcdf_file(tmp_path / "scan.mnc", "w") as minc:
        for name, length, start in zip(
            ("xspace", "yspace", "zspace"), phantom.data.shape, phantom.affine[:3, 3], strict=True
        ):
            minc.createDimension(name, length)
            axis = minc.createVariable(name, "d", ())
            axis.spacing, axis.step, axis.start = "regular__", 2.0, start
        image = minc.createVariable("image", "f", ("xspace", "yspace", "zspace"))
        image[:], image.signtype = phantom.data, "signed__"
        for name in ("image-min", "image-max"):
            minc.createVariable(name, "d", ())
    assert np.array_equal(segment_tissue(tmp_path / "scan.mnc").labels, clean.labels)


def test_compressed_scan(phantom, clean, cli, tmp_path):
    assert cli("compress", saved(phantom.image(), tmp_path / "a.nii"), "-o", tmp_path / "a.svx").status == 0
    result = segment_tissue(tmp_path / "a.svx")
    assert result.stem == "a"
    assert np.array_equal(result.labels, clean.labels)
