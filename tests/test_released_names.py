"""Every name that the docs of a release show. One goes only with its upgrade step in the changelog."""

from importlib import import_module

import pytest

from softvox.errors import MissingExtraError

RELEASED = {
    "softvox": "segment_tissue measure_change segment_tumor InputError",
    "softvox.anatomy": "find_anatomy",
    "softvox.anatomy.labels": "",
    "softvox.api.cluster": "cluster_table",
    "softvox.api.compress": "compress_file decompress_file",
    "softvox.api.compress_many": "compress_files decompress_files",
    "softvox.api.fast": "fast",
    "softvox.api.recognize": "load_classifier save_classifier train predict group",
    "softvox.api.study": "segment_study",
    "softvox.api.study_group": "summarize_study",
    "softvox.cluster": "FuzzyCMeans DMGAFuzzyCMeans FBACN KMeans NoiseCMeans PossibilisticCMeans LpCMeans "
    "EpsilonInsensitiveCMeans CoincidentCentersWarning fit_fcm fit_kmeans fit_fbacn memberships cmeans "
    "cmeans_predict choose_k fuzzy_silhouette xie_beni partition_coefficient",
    "softvox.cluster.seeding": "search_centers",
    "softvox.codec": "compress decompress",
    "softvox.io.svx": "load_svx_image",
    "softvox.optimize": "minimize SGA MPGA DMGA PSO GSA",
    "softvox.recognize": "KMeansCNNClassifier",
    "softvox.segment": "",
    "softvox.space.scan": "Scan",
    "softvox.threads": "thread_limit",
}


@pytest.mark.parametrize("path", RELEASED)
def test_each_name_is_at_home_or_exported_by_its_package(path):
    try:
        module = import_module(path)
    except MissingExtraError as error:
        pytest.skip(str(error))
    for name in RELEASED[path].split():
        home = getattr(module, name).__module__
        assert home == path or (home.startswith(f"{path}.") and name in module.__all__)
