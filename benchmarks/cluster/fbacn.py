"""FBACN on Iris, in the paper's form and in ours, beside FCM: the range of J and of rounds over ten seeds."""

import warnings

from sklearn.datasets import load_iris

from softvox.cluster import FBACN, FuzzyCMeans

FORMS = {
    "FuzzyCMeans()": FuzzyCMeans(),
    "FBACN()": FBACN(),
    "FBACN(penalty=1000, tol=1e-3, max_iter=60)": FBACN(penalty=1000, tol=1e-3, max_iter=60),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    X = load_iris().data
    for name, estimator in FORMS.items():
        fits = (estimator.set_params(random_state=seed).fit(X) for seed in range(10))
        objectives, rounds = zip(*((fit.objective_, fit.n_iter_) for fit in fits), strict=True)
        print(
            f"| `{name}` | {min(objectives):.3f} to {max(objectives):.3f} | {min(rounds)} to {max(rounds)} |"
        )
