import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import check_estimator

from softvox.cluster import DMGAFuzzyCMeans, FuzzyCMeans
from softvox.cluster.seeding.search import OUR_ADDITIONS, PAPERS_ADDITIONS
from softvox.errors import InputError

IRIS = load_iris().data


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_contract():
    excepted = {"check_sample_weight_equivalence_on_dense_data": "the search draws rows at random"}
    results = check_estimator(DMGAFuzzyCMeans(), expected_failed_checks=excepted)
    assert sum(result["status"] == "passed" for result in results) > 40


PLAIN = [{"search": search, "plain": True} for search in ("dmga", "mpga", "pso")]
WITH_OUR_ADDITIONS = [{}, *({"without": [part]} for part in PAPERS_ADDITIONS + OUR_ADDITIONS)]


@pytest.fixture(scope="module")
def unequal():
    """20 clusters of 10 to 400 rows, and the lowest J of ten plain fits, which is not the lowest there is."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(20), np.geomspace(10, 400, 20, dtype=int))
    X = rng.random((20, 5))[labels] + rng.normal(0, 0.04, (len(labels), 5))
    return X, FuzzyCMeans(20, n_init=10, random_state=0).fit(X).objective_


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", WITH_OUR_ADDITIONS, ids=str)
def test_the_search_beats_restarts_and_its_own_first_generation(unequal, options):
    X, restarted = unequal
    first, last = (
        DMGAFuzzyCMeans(20, max_generations=generations, random_state=0, **options).fit(X).objective_
        for generations in (1, 100)
    )
    assert last < 0.98 * min(first, restarted)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", PLAIN, ids=str)
def test_the_plain_search_gets_close_before_fcm_takes_over(options):
    first, last = (
        DMGAFuzzyCMeans(3, max_generations=generations, max_iter=1, random_state=0, **options)
        .fit(IRIS)
        .objective_
        for generations in (1, 300)
    )
    assert last < 61 < 65 < first


@pytest.mark.parametrize("options", WITH_OUR_ADDITIONS + PLAIN, ids=str)
def test_every_form_solves_iris(options):
    model = DMGAFuzzyCMeans(3, max_generations=50, random_state=0, **options).fit(IRIS)
    assert model.objective_ == pytest.approx(60.506, abs=1e-3)
    assert sorted(np.bincount(model.predict_proba(IRIS).argmax(axis=1))) == [40, 50, 60]


def test_takes_the_g_norm():
    G = np.diag(1 / IRIS.var(axis=0))
    expected = FuzzyCMeans(3, G=G, n_init=5, random_state=0).fit(IRIS).objective_
    assert DMGAFuzzyCMeans(3, G=G, random_state=0).fit(IRIS).objective_ == pytest.approx(expected)


def test_an_unknown_part_is_refused():
    with pytest.raises(InputError, match="relocation"):
        DMGAFuzzyCMeans(without=["crossover"]).fit(IRIS)


@pytest.mark.parametrize(("name", "best"), [("a3", 3.890631), ("d31", 2.771030), ("unbalance", 3.573075)])
def test_reaches_the_best_known_j_where_random_starts_never_do(shared_data, name, best):
    table = np.loadtxt(shared_data / "tables" / f"{name}.csv", delimiter=",", skiprows=1)
    X, k = minmax_scale(table[:, :-1]), len(np.unique(table[:, -1]))
    found = [DMGAFuzzyCMeans(k, random_state=seed).fit(X).objective_ for seed in range(3)]
    np.testing.assert_allclose(found, best, rtol=1e-4)
