# ruff: noqa: F811 (the fixture `card` is imported)
import pickle

import numpy as np
import pandas as pd
import pytest
from cluster_reference import blobs, center_error
from gpu_cards import card, needs_card, torch  # noqa: F401

from softvox.cluster import DMGAFuzzyCMeans, FuzzyCMeans, KMeans
from softvox.cluster.device import place
from softvox.cluster.gpu import launch
from softvox.cluster.seeding.cells import sample_rows

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = blobs(size=10)[0]
WEIGHTS = np.linspace(0, 2, len(X))


@pytest.fixture
def launches(monkeypatch):
    """The names of the launchers that were called."""
    called = set()
    for name in "sum_pulls", "distances", "settle":
        real = getattr(launch, name)
        monkeypatch.setattr(
            launch, name, lambda *given, name=name, real=real: called.add(name) or real(*given)
        )
    return called


@pytest.mark.parametrize("as_tensor", [False, True])
@pytest.mark.parametrize(
    ("kind", "options"), [(FuzzyCMeans, {"m": 1.5}), (FuzzyCMeans, {"G": [[2, 1], [1, 3]]}), (KMeans, {})]
)
def test_estimators_match_the_cpu(kind, options, as_tensor, card, launches):
    data, weights = (torch.tensor(a, device=card) if as_tensor else a for a in (X, WEIGHTS))
    expected = kind(random_state=0, **options).fit(X, sample_weight=WEIGHTS)
    assert not launches
    model = kind(random_state=0, device="cuda", **options).fit(data, sample_weight=weights)
    assert launches == {"sum_pulls", "distances"}
    model = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, 1e-9)
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    assert model.score(data, sample_weight=weights) == pytest.approx(-expected.objective_)
    method = "transform" if kind is KMeans else "predict_proba"
    np.testing.assert_allclose(getattr(model, method)(data), getattr(expected, method)(X), 1e-7)
    np.testing.assert_array_equal(model.set_params(device="cpu").predict(data), expected.labels_)


def test_dmga_finds_what_it_finds_on_the_cpu(card, launches):
    expected = DMGAFuzzyCMeans(random_state=0).fit(X)
    model = DMGAFuzzyCMeans(max_generations=1, random_state=0, device="cuda").fit(
        torch.tensor(X, device=card)
    )
    assert "settle" in launches
    assert center_error(model.cluster_centers_, expected.cluster_centers_) < 1e-3
    assert model.objective_ == pytest.approx(expected.objective_)


def test_dmga_samples_a_tensor_as_it_does_an_array(card):
    found, expected = (
        sample_rows(data, None, 10, 4, np.random.default_rng(0))
        for data in (place(torch.tensor(X, device=card), card), X)
    )
    np.testing.assert_array_equal(found.means, expected.means)
    np.testing.assert_allclose(found.weights, expected.weights)


@pytest.mark.parametrize(("dtype", "result"), [(torch.bfloat16, np.float32), (torch.int64, np.float64)])
def test_other_tensor_types_are_widened_and_two_fits_give_the_same_bits(dtype, result, card):
    data = torch.tensor(X, device=card, requires_grad=True).to(dtype)
    first, second = (FuzzyCMeans(init=data[::10].float(), device="cuda").fit(data) for _ in range(2))
    assert first.cluster_centers_.dtype == result
    assert center_error(first.cluster_centers_, blobs()[2]) < 1.5
    np.testing.assert_array_equal(first.cluster_centers_, second.cluster_centers_)


def test_bad_tensors_are_refused(card):
    model, data = KMeans(random_state=0, device="cuda"), torch.tensor(X, device=card)
    for bad, message in (
        (data[0], "shape"),
        (data[:0], "shape"),
        (data.log(), "NaN"),
        (data[:2], "n_clusters"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(bad)
    with pytest.raises(ValueError, match="features"):
        model.fit(data).predict(data[:, :1])


def test_the_command_gives_the_cpus_table(cli, tmp_path, launches):
    pd.DataFrame(X, columns=["a", "b"]).to_csv(tmp_path / "in.csv", index=False)
    for device in "cpu", "cuda":
        options = "-k", 3, "--method", "kmeans", "--device", device, "-o", tmp_path / f"{device}.csv"
        assert cli("cluster", tmp_path / "in.csv", *options).status == 0
        assert bool(launches) == (device == "cuda")
    assert (tmp_path / "cuda.csv").read_text() == (tmp_path / "cpu.csv").read_text()


@needs_card
@pytest.mark.parametrize("kind", [FuzzyCMeans, KMeans, DMGAFuzzyCMeans])
@pytest.mark.parametrize("features", [3, 40])
def test_large_fits_match_the_cpu_and_repeat_to_the_bit(kind, features, card):
    data = blobs(k=8, features=features, size=50_000)[0].astype(np.float32)
    expected = kind(8, random_state=0).fit(data).cluster_centers_
    first, second = (
        kind(8, random_state=0, device="cuda").fit(torch.tensor(data, device=card)) for _ in range(2)
    )
    assert center_error(first.cluster_centers_, expected) < 1e-4 * np.linalg.norm(expected, axis=1).mean()
    np.testing.assert_array_equal(first.cluster_centers_, second.cluster_centers_)
