from .coincidence import CoincidentCentersWarning
from .cpu.fbacn_network import fit_fbacn
from .dmga import DMGAFuzzyCMeans
from .fbacn import FBACN
from .fcm import FuzzyCMeans
from .fitting import Fit, fit_fcm, fit_kmeans, memberships
from .kmeans import KMeans
from .priors import PriorClusters, fit_prior_fcm
from .robust.epsilon_insensitive import EpsilonInsensitiveCMeans
from .robust.lp import LpCMeans
from .robust.noise import NoiseCMeans
from .robust.possibilistic import PossibilisticCMeans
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
