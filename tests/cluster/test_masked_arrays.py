import numpy as np
import pytest

from softvox import InputError, cluster

X = np.random.default_rng(0).normal(size=(30, 2))
MASKED = np.ma.masked_greater(X, 1)


@pytest.mark.parametrize("name", [name for name in cluster.__all__ if hasattr(getattr(cluster, name), "fit")])
def test_estimators_refuse_masked_entries(name):
    with pytest.raises(InputError, match="masked"):
        getattr(cluster, name)(n_clusters=2).fit(MASKED)


@pytest.mark.parametrize(
    "call",
    [
        lambda: cluster.FuzzyCMeans(2).fit(X).predict(MASKED),
        lambda: cluster.FuzzyCMeans(2).fit(X, sample_weight=abs(MASKED[:, 0])),
        lambda: cluster.fit_fcm(MASKED, X[:2]),
        lambda: cluster.cmeans(MASKED.T, 2, 2, 1e-3, 10),
        lambda: cluster.choose_k(MASKED),
    ],
)
def test_so_does_every_other_way_in(call):
    with pytest.raises(InputError, match="masked"):
        call()


def test_an_empty_mask_is_harmless():
    model = cluster.FuzzyCMeans(2, random_state=0)
    np.testing.assert_array_equal(model.fit_predict(np.ma.array(X)), model.fit_predict(X))
