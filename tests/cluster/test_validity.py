import numpy as np
import pytest
from cluster_reference import blobs
from sklearn.cluster import MeanShift
from sklearn.metrics import silhouette_score

from softvox.cluster import FuzzyCMeans, KMeans, choose_k, fuzzy_silhouette, partition_coefficient, xie_beni

X = np.array([[0.0], [2], [10]])
U = np.array([[1, 0], [0.75, 0.25], [0, 1]])


def test_indices_on_a_case_worked_on_paper():
    assert partition_coefficient(U) == pytest.approx((1 + 0.625 + 1) / 3)
    assert xie_beni(X, [[0.0], [10]], U) == pytest.approx((0.5625 * 4 + 0.0625 * 64) / 3 / 100)
    assert fuzzy_silhouette(X, U) == pytest.approx((0.8 + 0.5 * 0.75 + 0) / 2.5)
    assert xie_beni(X, [[1.0], [1]], U) == np.inf


def test_the_silhouette_of_a_hard_partition_is_the_usual_one():
    data, labels, _ = blobs()
    assert fuzzy_silhouette(data + 1e8, np.eye(3)[labels]) == pytest.approx(silhouette_score(data, labels))


@pytest.mark.parametrize("index", ["fuzzy_silhouette", "xie_beni", "partition_coefficient"])
def test_each_index_finds_well_separated_clusters(index):
    corners = np.repeat(10 * np.eye(5), 40, axis=0)
    choice = choose_k(np.random.default_rng(0).normal(corners), range(2, 9), index=index)
    assert choice.k == choice.model.n_clusters == 5
    assert list(choice.scores) == list(range(2, 9))


def test_the_search_goes_past_twenty_when_the_data_asks_for_it():
    assert choose_k(blobs(k=23, size=26)[0], estimator=KMeans(n_init=3, random_state=0)).k == 23


NO_CLUSTERS = {
    "flat": lambda random: random.random((300, 2)),
    "one feature": lambda random: random.random((200, 1)),
    "a slanted bell": lambda random: random.normal(size=(200, 1)) + random.normal(0, 0.5, (200, 4)),
    "a long tail": lambda random: random.lognormal(0, 0.7, (200, 2)),
    "ratings": lambda random: random.integers(1, 5, (300, 2)),
}


@pytest.mark.parametrize("kind", NO_CLUSTERS)
def test_structureless_data_have_one_cluster(kind):
    choice = choose_k(NO_CLUSTERS[kind](np.random.default_rng(0)))
    assert choice.k == len(choice.model.cluster_centers_) == 1


def test_many_features_neither_make_nor_hide_clusters():
    noise, estimator = np.random.default_rng(0).normal(size=(200, 12)), FuzzyCMeans(m=1.25, random_state=0)
    assert choose_k(noise, [1, 4], estimator=estimator).k == 1
    assert choose_k(noise + 3 * np.eye(12)[np.arange(200) % 4], [1, 4], estimator=estimator).k == 4


def test_given_candidates_allow_one_cluster_only_if_they_list_it():
    noise = np.random.default_rng(0).random((100, 2))
    assert (choose_k(noise, [1, 2]).k, choose_k(noise, [2]).k) == (1, 2)


@pytest.mark.parametrize(("rows", "k", "gap"), [(6, 2, 9), (12, 2, 9), (150, 2, 4), (210, 3, 3.5)])
def test_small_and_overlapping_clusters_are_still_found(rows, k, gap):
    centers = gap * (np.arange(rows) % k)[:, None] * [1, 1]
    assert choose_k(np.random.default_rng(0).normal(centers)).k == k


def test_transposed_memberships_are_refused():
    with pytest.raises(ValueError, match="shape"):
        fuzzy_silhouette(X, U.T)


def test_an_estimator_that_takes_no_number_of_clusters_is_refused():
    with pytest.raises(ValueError, match="n_clusters"):
        choose_k(X, [2], estimator=MeanShift())
