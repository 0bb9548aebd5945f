import numpy as np
import pytest
from cluster_reference import blobs
from sklearn.metrics import silhouette_score

from softvox.cluster import KMeans, choose_k, fuzzy_silhouette, partition_coefficient, xie_beni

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


def test_transposed_memberships_are_refused():
    with pytest.raises(ValueError, match="shape"):
        fuzzy_silhouette(X, U.T)
