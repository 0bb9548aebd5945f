import pytest
from label_maps import AFFINE, label_map, write_training_data


@pytest.fixture(scope="session")
def training_data(tmp_path_factory):
    return write_training_data(tmp_path_factory.mktemp("training"))


@pytest.fixture(scope="session")
def synthesizer(training_data):
    from training.synthesis.heads import read_plaques, sculpt
    from training.synthesis.scans import Synthesizer

    numbers, lobes, _ = label_map()
    return Synthesizer([sculpt(numbers, lobes, AFFINE, 0)], read_plaques(training_data))
