from .coincidence import CoincidentCentersWarning
from .cpu.fbacn_network import fit_fbacn
from .estimators import (
    FBACN,
    DMGAFuzzyCMeans,
    EpsilonInsensitiveCMeans,
    FuzzyCMeans,
    KMeans,
    LpCMeans,
    NoiseCMeans,
    PossibilisticCMeans,
)
from .fitting import Fit, fit_fcm, fit_kmeans, memberships
from .priors import PriorClusters, fit_prior_fcm
from .skfuzzy_api import cmeans, cmeans_predict
from .validity import choose_k, fuzzy_silhouette, partition_coefficient, xie_beni

__all__ = [
    "FBACN",
    "CoincidentCentersWarning",
    "DMGAFuzzyCMeans",
    "EpsilonInsensitiveCMeans",
    "Fit",
    "FuzzyCMeans",
    "KMeans",
    "LpCMeans",
    "NoiseCMeans",
    "PossibilisticCMeans",
    "PriorClusters",
    "choose_k",
    "cmeans",
    "cmeans_predict",
    "fit_fbacn",
    "fit_fcm",
    "fit_kmeans",
    "fit_prior_fcm",
    "fuzzy_silhouette",
    "memberships",
    "partition_coefficient",
    "xie_beni",
]
