import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import check_estimator

from softvox.cluster import DMGAFuzzyCMeans, FuzzyCMeans
from softvox.cluster.seeding.search import OUR_ADDITIONS, PAPERS_ADDITIONS, search_start
from softvox.errors import InputError

IRIS = load_iris().data


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_contract():
    excepted = {"check_sample_weight_equivalence_on_dense_data": "the search draws rows at random"}
    results = check_estimator(DMGAFuzzyCMeans(), expected_failed_checks=excepted)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    "options",
    [
        {},
        *({"search": search, "plain": True, "max_generations": 50} for search in ("dmga", "mpga", "pso")),
        *({"without": [part], "max_generations": 20} for part in PAPERS_ADDITIONS + OUR_ADDITIONS),
    ],
    ids=str,
)
def test_every_form_solves_iris(options):
    model = DMGAFuzzyCMeans(3, random_state=0, **options).fit(IRIS)
    assert model.objective_ == pytest.approx(60.506, abs=1e-3)
    assert sorted(np.bincount(model.predict_proba(IRIS).argmax(axis=1))) == [40, 50, 60]


@pytest.mark.parametrize("search", ["dmga", "mpga", "pso"])
def test_the_plain_search_lowers_j_with_no_fcm_step(search):
    def objective(generations):
        start = search_start(IRIS, 3, search=search, without=OUR_ADDITIONS, max_generations=generations)
        return (1 / (1 / ((IRIS[:, None] - start) ** 2).sum(axis=2)).sum(axis=1)).sum()

    assert objective(1) > 100 and objective(300) < 62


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
