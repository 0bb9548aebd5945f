import pickle

import numpy as np
import pytest
import skfuzzy
from sklearn.datasets import load_iris

from softvox.cluster import CoincidentCentersWarning, cmeans, cmeans_predict

DATA = load_iris().data.T
UNNORMALIZED = np.random.default_rng(0).random((3, 150))


def assert_same(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        assert np.shape(mine) == np.shape(other)
        np.testing.assert_allclose(mine, other, rtol=0, atol=1e-6)


@pytest.mark.parametrize("m", [1.3, 2, 3])
@pytest.mark.parametrize(("error", "maxiter"), [(1e-5, 1000), (0, 7), (0.005, 1), (100, 5)])
@pytest.mark.parametrize("options", [{"seed": 3}, {"init": UNNORMALIZED}, {"seed": 3, "metric": "cityblock"}])
@pytest.mark.filterwarnings("ignore::softvox.cluster.CoincidentCentersWarning")
def test_every_result_agrees_with_scikit_fuzzy(m, error, maxiter, options):
    theirs = skfuzzy.cmeans(DATA, 3, m, error, maxiter, **options)
    assert_same(cmeans(DATA, 3, m, error, maxiter, **options), theirs)
    arguments = DATA + 0.1, theirs[0], m, error, maxiter
    assert_same(cmeans_predict(*arguments, **options), skfuzzy.cmeans_predict(*arguments, **options))


def test_one_feature_and_a_hard_start_agree_too():
    arguments, init = (DATA[2:3], 3, 2, 1e-6, 100), np.eye(3)[np.arange(150) // 50].T
    assert_same(cmeans(*arguments, init=init), skfuzzy.cmeans(*arguments, init=init))


def test_a_seed_leaves_the_global_generator_alone():
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    cmeans_predict(DATA, cmeans(DATA, 3, 2, 1e-4, 100, seed=1)[0], 2, 1e-4, 100, seed=1)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize(("factor", "shift"), [(1, 1e8), (1e-7, 0)])
def test_shifting_or_scaling_keeps_the_labels(factor, shift):
    plain, changed = (cmeans(data, 3, 2, 1e-5, 300, seed=0)[1] for data in (DATA, DATA * factor + shift))
    np.testing.assert_array_equal(changed.argmax(axis=0), plain.argmax(axis=0))


def test_a_fuzzifier_near_one_gives_no_nan():
    centers, u, *_ = cmeans(DATA, 3, 1.001, 1e-5, 300, seed=0)
    assert np.isfinite(centers).all()
    np.testing.assert_allclose(u.sum(axis=0), 1)


def test_coincident_centers_are_reported():
    with pytest.warns(CoincidentCentersWarning):
        cmeans(np.random.default_rng(0).normal(size=(200, 300)), 3, 2, 1e-5, 300, seed=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cmeans(np.where(DATA == 4.9, np.nan, DATA), 3, 2, 0, 5), "finite data"),
        (lambda: cmeans(DATA, 3, 0.5, 0, 5), "above 1"),
        (lambda: cmeans(DATA.T, 5, 2, 0, 5), "1 to 4 clusters"),
        (lambda: cmeans(DATA, 3, 2, 0, 5, init=UNNORMALIZED.T), "init"),
        (lambda: cmeans_predict(DATA, np.zeros((3, 2)), 2, 0, 5), "4 features"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
