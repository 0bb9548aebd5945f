import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from cluster_reference import blobs, fuzzy_memberships
from sklearn import cluster as sklearn_cluster
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from softvox.cluster import (
    FBACN,
    CoincidentCentersWarning,
    EpsilonInsensitiveCMeans,
    FuzzyCMeans,
    KMeans,
    LpCMeans,
    NoiseCMeans,
    PossibilisticCMeans,
    memberships,
)
from softvox.cluster.cpu.points import Points

FUZZY = [FuzzyCMeans, FBACN, PossibilisticCMeans, NoiseCMeans, LpCMeans, EpsilonInsensitiveCMeans]
every_estimator = pytest.mark.parametrize("kind", [KMeans, *FUZZY])
IRIS = load_iris().data


@every_estimator
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_contract(kind):
    excepted = {"check_sample_weight_equivalence_on_dense_data": "starts are drawn by row"}
    check_estimator(kind(), expected_failed_checks=excepted)


@every_estimator
def test_pipeline_grid_search_and_pickle(kind):
    X, labels, _ = blobs()
    pipeline = make_pipeline(StandardScaler(), kind(random_state=0))
    grid = {f"{kind.__name__.lower()}__n_clusters": [2, 3]}
    folds = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=folds).fit(X, labels)
    assert list(search.best_params_.values()) == [3]
    assert adjusted_rand_score(labels, pickle.loads(pickle.dumps(search)).predict(X)) > 0.97


@every_estimator
def test_data_frames_memory_maps_and_float32(kind, tmp_path):
    X = blobs()[0]
    np.save(tmp_path / "X.npy", X)
    plain = kind(random_state=0).fit(X)
    assert plain.score(X) == pytest.approx(-plain.objective_, rel=1e-4)
    for data in pd.DataFrame(X, columns=["a", "b"]), np.load(tmp_path / "X.npy", mmap_mode="r"):
        np.testing.assert_allclose(kind(random_state=0).fit(data).cluster_centers_, plain.cluster_centers_)
    single = kind(random_state=0).fit(X.astype(np.float32))
    assert single.cluster_centers_.dtype == np.float32
    np.testing.assert_allclose(single.cluster_centers_, plain.cluster_centers_, atol=0.01)


@every_estimator
def test_rows_of_weight_zero_have_no_effect(kind):
    X = blobs()[0]
    padded, weights = np.concatenate([X, X + 100]), np.repeat([1, 0], len(X))
    fitted = kind(random_state=0).fit(padded, sample_weight=weights)
    np.testing.assert_allclose(
        fitted.cluster_centers_, kind(random_state=0).fit(X).cluster_centers_, atol=1e-3
    )


@pytest.mark.parametrize("kind", [FuzzyCMeans, FBACN])
def test_iris_optimum_from_every_seed(kind):
    for seed in range(20):
        model = kind(random_state=seed).fit(IRIS)
        assert model.objective_ == pytest.approx(60.506, abs=1e-3)
        assert sorted(np.bincount(model.labels_)) == [40, 50, 60]


def test_kmeans_matches_scikit_learn_from_the_same_start():
    start = IRIS[[0, 1, 2]]
    ours, theirs = KMeans(init=start).fit(IRIS), sklearn_cluster.KMeans(3, init=start, tol=0).fit(IRIS)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    np.testing.assert_allclose(ours.transform(IRIS), theirs.transform(IRIS))


@pytest.mark.parametrize("kind", [FuzzyCMeans, FBACN])
def test_the_g_norm_is_the_distance_minimized(kind):
    G = np.linalg.inv(np.cov(IRIS.T)) + 5 * np.eye(4)
    model = kind(G=G, random_state=0).fit(IRIS)
    offsets = IRIS[:, None] - model.cluster_centers_
    distances = np.einsum("nci,ij,ncj->nc", offsets, G, offsets)
    u = fuzzy_memberships(distances, 2)
    np.testing.assert_allclose(model.predict_proba(IRIS), u, atol=1e-5)
    assert model.objective_ == pytest.approx((u**2 * distances).sum(), rel=1e-5)
    np.testing.assert_allclose(model.cluster_centers_, u.T**2 @ IRIS / (u**2).sum(axis=0)[:, None], atol=1e-3)


@pytest.mark.parametrize("G", [np.eye(3), -np.eye(4), np.triu(np.ones((4, 4)))])
def test_a_bad_g_is_refused(G):
    with pytest.raises(ValueError, match="expected G"):
        FuzzyCMeans(G=G).fit(IRIS)


@pytest.mark.parametrize("m", [1.1, 2, 4])
def test_fbacn_reaches_the_closed_forms_without_calling_them(m, monkeypatch):
    start = IRIS[[0, 60, 120]] + 0.05
    closed = FuzzyCMeans(m=m, init=start).fit(IRIS)
    expected = memberships(IRIS, closed.cluster_centers_, m)
    for name in "fuzzy_step", "memberships", "step":
        monkeypatch.delattr(Points, name)
    network = FBACN(m=m, init=start).fit(IRIS)
    np.testing.assert_allclose(network.cluster_centers_, closed.cluster_centers_, atol=2e-3)
    np.testing.assert_allclose(network.predict_proba(IRIS), expected, atol=5e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_fbacn_with_the_papers_penalty_stalls_near_the_optimum():
    assert 61 < FBACN(penalty=1000, tol=1e-3, max_iter=60, random_state=0).fit(IRIS).objective_ < 80


def test_running_out_of_iterations_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        FuzzyCMeans(max_iter=2, random_state=0).fit(IRIS)


@every_estimator
def test_a_nan_is_refused(kind):
    with pytest.raises(ValueError, match="NaN"):
        kind().fit(np.concatenate([IRIS, [[1, 2, np.nan, 4]]]))


@every_estimator
@pytest.mark.parametrize("seed", [0, None])
def test_the_global_generator_is_left_alone(kind, seed):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    kind(random_state=seed).fit(blobs()[0])
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("kind", FUZZY)
def test_a_fuzzifier_near_one_gives_a_hard_partition(kind):
    X, labels, _ = blobs()
    model = kind(m=1.001, random_state=0).fit(X)
    assert np.isfinite(model.predict_proba(X)).all()
    assert adjusted_rand_score(labels, model.labels_) > 0.97


@every_estimator
@pytest.mark.parametrize(("factor", "shift"), [(1, 1e8), (1e-7, 0), (1e30, 0)])
def test_shifting_or_scaling_keeps_the_labels(kind, factor, shift):
    X = blobs(k=4, features=3)[0]
    plain, changed = (kind(4, random_state=0).fit(data).labels_ for data in (X, X * factor + shift))
    np.testing.assert_array_equal(changed, plain)


@every_estimator
def test_too_many_clusters_and_the_wrong_number_of_features_are_refused(kind):
    with pytest.raises(ValueError, match="n_clusters=5"):
        kind(5).fit(IRIS[:4])
    with pytest.raises(ValueError, match="features"):
        kind(init=np.zeros((3, 2))).fit(IRIS)
    with pytest.raises(ValueError, match="features"):
        kind(random_state=0).fit(blobs()[0]).predict(IRIS)


@pytest.mark.parametrize("kind", FUZZY)
@pytest.mark.parametrize("m", [0.5, 1, np.nan])
def test_a_fuzzifier_of_one_or_less_is_refused(kind, m):
    with pytest.raises(ValueError, match="above 1"):
        kind(m=m).fit(IRIS)


def test_centers_that_coincide_on_wide_data_are_reported_and_a_lower_m_parts_them():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    X = 0.5 * rng.normal(size=(3, 200))[labels] + rng.normal(size=(300, 200))
    with pytest.warns(CoincidentCentersWarning, match="only 1 of the 3"):
        FuzzyCMeans(random_state=0).fit(X)
    with warnings.catch_warnings(action="error"):
        assert adjusted_rand_score(labels, FuzzyCMeans(m=1.1, random_state=0).fit(X).labels_) == 1


@every_estimator
def test_identical_rows_give_finite_centers_and_a_warning(kind):
    with pytest.warns(CoincidentCentersWarning):
        np.testing.assert_allclose(kind(2).fit(np.full((10, 2), 7.0)).cluster_centers_, 7)
