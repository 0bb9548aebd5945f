import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import special
from slice_phantoms import head, heads

torch = pytest.importorskip("torch")

from softvox.recognize.calibrated_model import fit_temperature  # noqa: E402
from softvox.recognize.cnn import KMeansLayer  # noqa: E402
from softvox.recognize.mirror import mirror_keeps_class  # noqa: E402
from softvox.recognize.muon import orthogonalize  # noqa: E402
from softvox.recognize.prepare import prepare, prepare_all  # noqa: E402
from softvox.recognize.split import hold_out, near_duplicate_groups  # noqa: E402
from softvox.recognize.validation import Validation  # noqa: E402

IMAGE = head("disc", np.random.default_rng(0))


@pytest.mark.parametrize(
    "variant",
    [
        IMAGE.astype(np.uint16) * 200,
        IMAGE * 1e-5 - 0.001,
        np.pad(IMAGE, ((5, 200), (90, 0))),
        np.where(IMAGE == 0, np.nan, IMAGE),
        np.dstack([IMAGE] * 3),
    ],
    ids=["16-bit", "scaled", "padded", "nan", "rgb"],
)
def test_prepare_ignores_how_an_image_is_stored(variant):
    assert np.abs(prepare(variant).astype(int) - prepare(IMAGE)).mean() < 3


@given(arrays.arrays(np.uint16, arrays.array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_prepare_takes_any_image(image):
    prepared = prepare(image)
    assert prepared.shape == (128, 128) and prepared.any() == (np.ptp(image) > 0)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=1), st.integers(0, 9))
def test_split_keeps_patients_whole_and_every_class_in_training(pairs, seed):
    labels, patients = np.array(pairs).T
    labels = np.unique(labels, return_inverse=True)[1]
    held = hold_out(labels, patients, 0.15, seed)
    assert not set(patients[held]) & set(patients[~held])
    assert set(labels[~held]) == set(labels)


def test_split_takes_its_share_of_each_class():
    patients = np.repeat(np.arange(200), np.random.default_rng(0).integers(1, 20, 200))
    labels = (patients > 30).astype(int)
    held = hold_out(labels, patients, 0.15, 0)
    assert np.bincount(labels, held) / np.bincount(labels) == pytest.approx(0.15, abs=0.03)


def test_copies_share_a_group():
    images, labels, _ = heads(40)
    rng = np.random.default_rng(1)
    noisy = images[:10] * 0.7 + rng.normal(0, 1, images[:10].shape)
    slices = prepare_all([*images, *noisy, *images[10:20, :, ::-1]])
    groups = near_duplicate_groups(slices, np.r_[labels, labels[:20]])
    assert np.array_equal(groups[:20], groups[40:]) and len(set(groups)) >= 8


def test_left_and_right_classes_are_not_mirrored():
    rng = np.random.default_rng(0)
    codes = np.arange(60) % 2
    sided = prepare_all([head("disc", rng, offset=0.6 * code - 0.3) for code in codes])
    either = prepare_all([head(("disc", "ring")[code], rng) for code in codes])
    assert not mirror_keeps_class(sided, codes, np.arange(60))
    assert mirror_keeps_class(either, codes, np.arange(60))


def test_kmeans_layer_against_numpy():
    features, centers = np.random.default_rng(0).normal(size=(2, 6, 4))
    layer = KMeansLayer(6, 4)
    layer.centers.data = torch.tensor(centers / 2)
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    expected = special.softmax(-5 * np.square(unit[:, None] - centers / 2).sum(axis=2), axis=1)
    assert layer(torch.tensor(features)).detach().numpy() == pytest.approx(expected)


def test_orthogonalize_against_the_svd():
    matrix = np.random.default_rng(0).normal(size=(16, 72))
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    inner = left.T @ orthogonalize(torch.tensor(matrix).float()).float().numpy() @ right.T
    assert np.abs(inner - np.eye(16)).max() < 0.36


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.1)


def test_interval_widens_when_errors_share_a_patient():
    labels, patients = np.zeros(200, int), np.arange(200) // 20

    def width(wrong):
        low, high = Validation(labels == 0, labels, patients, np.eye(2)[wrong.astype(int)]).interval
        assert low < 0.9 < high
        return high - low

    assert width(patients == 0) > 3 * width(np.arange(200) % 11 == 0)


def test_masked_images_are_refused():
    with pytest.raises(ValueError, match="masked"):
        prepare_all(np.ma.masked_greater(IMAGE[None], 200))
