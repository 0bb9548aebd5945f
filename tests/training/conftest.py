import pytest
from label_maps import AFFINE, label_map, write_training_data


@pytest.fixture(scope="session")
def training_data(tmp_path_factory):
    return write_training_data(tmp_path_factory.mktemp("training"))


@pytest.fixture(scope="session")
def studio(training_data):
    from training.synthesis.heads import read_plaques, sculpt
    from training.synthesis.scans import Studio

    numbers, lobes, _ = label_map()
    return Studio([sculpt(numbers, lobes, AFFINE, 0)], read_plaques(training_data))
