import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score
from slice_phantoms import heads

from softvox.errors import InputError

torch = pytest.importorskip("torch")

from softvox.api.recognize import load_classifier, save_classifier  # noqa: E402
from softvox.recognize import KMeansCNNClassifier  # noqa: E402

NEW, NEW_LABELS, _ = heads(24, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return KMeansCNNClassifier(epochs=30, device="cpu", random_state=0).fit(*heads(60))


def test_learns_through_its_centers(fitted):
    assert fitted.score(NEW, NEW_LABELS) >= 0.95
    assert fitted.predict_proba(NEW).sum(axis=1) == pytest.approx(1)
    centers = fitted.model_.network.kmeans.centers.detach().numpy()
    distances = np.linalg.norm(fitted.embed(NEW)[:, None] - centers, axis=2)
    votes = fitted.model_.network.output.weight.argmax(0).numpy()
    assert np.mean(fitted.classes_[votes[distances.argmin(axis=1)]] == NEW_LABELS) >= 0.95


def test_other_images_are_unfamiliar(fitted):
    noise = np.random.default_rng(0).random((64, 64))
    assert fitted.unfamiliar([noise, np.zeros((9, 9)), np.where(NEW[0] > 0, 255 - NEW[0], 0)]).all()
    assert fitted.unfamiliar(NEW).mean() <= 0.15


def test_an_answer_does_not_depend_on_the_other_images(fitted):
    assert fitted.predict_proba(NEW[:1]) == pytest.approx(fitted.predict_proba(NEW)[:1], abs=1e-5)


def test_saved_and_loaded(fitted, tmp_path):
    save_classifier(fitted, tmp_path / "m")
    loaded = load_classifier(tmp_path / "m", "cpu")
    assert np.array_equal(loaded.predict_proba(NEW), fitted.predict_proba(NEW))
    assert np.array_equal(loaded.predict(NEW), fitted.predict(NEW))
    with pytest.raises(NotFittedError):
        clone(loaded).predict(NEW)


@pytest.mark.parametrize("settings", [{"n_blocks": 3}, {"n_centers": 0}])
def test_variants_cross_validate_and_leave_the_global_generator(settings):
    images, labels, patients = heads(24)
    before = torch.get_rng_state()
    scores = cross_val_score(
        KMeansCNNClassifier(epochs=2, **settings),
        images,
        (labels == "disc") * 7,
        cv=list(GroupKFold(2).split(images, groups=patients // 2)),
        params={"groups": patients},
        scoring="neg_log_loss",
        error_score="raise",
    )
    assert np.isfinite(scores).all() and torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    "settings",
    [{"n_blocks": 9}, {"epochs": 0}, {"n_centers": 1}, {"validation_fraction": 1}, {"device": "tpu"}],
)
def test_bad_settings(settings):
    with pytest.raises(InputError, match="expected"):
        KMeansCNNClassifier(**settings).fit(NEW, NEW_LABELS)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
def test_learns_on_cuda():
    classifier = KMeansCNNClassifier(epochs=30, device="cuda", random_state=0).fit(*heads(60))
    assert classifier.score(NEW, NEW_LABELS) >= 0.95
