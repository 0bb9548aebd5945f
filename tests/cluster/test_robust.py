import numpy as np
import pytest
from cluster_reference import blobs, center_error, fuzzy_memberships, squared_distances, with_outliers
from scipy.optimize import minimize

from softvox.cluster import EpsilonInsensitiveCMeans, FuzzyCMeans, LpCMeans, NoiseCMeans, PossibilisticCMeans


@pytest.mark.parametrize("kind", [PossibilisticCMeans, NoiseCMeans, LpCMeans, EpsilonInsensitiveCMeans])
@pytest.mark.parametrize("outliers", ["all around", "one side", "clump"])
@pytest.mark.parametrize(("k", "features"), [(3, 2), (5, 6)])
def test_centers_stay_three_times_closer_than_fcms(kind, outliers, k, features):
    clean, _, centers = blobs(1, k, features)
    X = with_outliers(clean, outliers)
    robust, plain = (method(k, random_state=0).fit(X).cluster_centers_ for method in (kind, FuzzyCMeans))
    assert 3 * center_error(robust, centers) <= center_error(plain, centers)


def test_the_noise_cluster_takes_the_outliers_and_little_else():
    clean = blobs()[0]
    X = with_outliers(clean, "all around")
    model = NoiseCMeans(random_state=0).fit(X)
    assert (model.labels_[len(clean) :] == -1).all()
    assert (model.labels_[: len(clean)] == -1).mean() < 0.01
    assert model.predict_proba(X)[len(clean) :].sum(axis=1).max() < 0.05


@pytest.mark.parametrize("m", [1.5, 2])
def test_possibilistic_centers_are_means_by_typicality(m):
    X, eta = blobs()[0], np.array([1.0, 2, 3])
    model = PossibilisticCMeans(m=m, eta=eta, tol=1e-8, random_state=0).fit(X)
    distances = squared_distances(X, model.cluster_centers_)
    t = 1 / (1 + (distances / eta) ** (1 / (m - 1)))
    np.testing.assert_allclose(model.predict_proba(X), t)
    np.testing.assert_allclose(model.cluster_centers_, t.T**m @ X / (t**m).sum(axis=0)[:, None], atol=1e-6)
    assert model.objective_ == pytest.approx((t**m * distances + eta * (1 - t) ** m).sum())


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (LpCMeans(random_state=0), np.abs),
        (LpCMeans(p=1.4, random_state=0), lambda r: np.abs(r) ** 1.4),
        (LpCMeans(p=2, random_state=0), np.square),
        (EpsilonInsensitiveCMeans(epsilon=0.7, random_state=0), lambda r: np.maximum(np.abs(r) - 0.7, 1e-30)),
    ],
)
def test_a_general_optimizer_cannot_improve_on_the_fit(model, loss):
    X = blobs(size=50)[0]

    def losses(centers):
        return loss(X[:, None] - centers.reshape(3, 2)).sum(axis=2) + 1e-30

    def objective(centers):
        return (fuzzy_memberships(losses(centers), 2) ** 2 * losses(centers)).sum()

    centers = model.fit(X).cluster_centers_
    assert model.objective_ == pytest.approx(objective(centers))
    np.testing.assert_allclose(model.predict_proba(X), fuzzy_memberships(losses(centers), 2), atol=1e-9)
    assert minimize(objective, centers.ravel(), method="Nelder-Mead").fun > model.objective_ * (1 - 2e-4)


@pytest.mark.parametrize(
    "model",
    [
        LpCMeans(p=3),
        LpCMeans(max_outliers=0.9),
        NoiseCMeans(noise_distance=0),
        PossibilisticCMeans(eta=[1, 2]),
        EpsilonInsensitiveCMeans(epsilon=-1),
    ],
)
def test_bad_parameters_are_refused(model):
    with pytest.raises(ValueError, match="expected"):
        model.fit(blobs()[0])
