import subprocess
import sys

import numpy as np
import pytest

from softvox import errors
from softvox.cluster import FBACN, DMGAFuzzyCMeans, FuzzyCMeans, KMeans

X = np.arange(20.0).reshape(10, 2)


@pytest.fixture
def no_card(monkeypatch):
    from gpu_cards import torch

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.mark.parametrize("kind", [FuzzyCMeans, KMeans, DMGAFuzzyCMeans])
def test_cuda_without_a_card_and_unknown_devices_are_refused(kind, no_card):
    with pytest.raises(errors.InputError, match=r"expected a CUDA card.*use the device cpu"):
        kind(device="cuda").fit(X)
    with pytest.raises(errors.InputError, match="cpu or cuda, got 'gpu'"):
        kind(device="gpu").fit(X)


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(errors.MissingExtraError, match=r"pip install '.\[gpu\]'"):
        FuzzyCMeans(device="cuda").fit(X)


def test_methods_without_kernels_for_a_card_take_no_device():
    with pytest.raises(ValueError, match="device"):
        FBACN().set_params(device="cuda")


@pytest.mark.parametrize(("method", "message"), [("fcm", "expected a CUDA card"), ("lp", "only on the CPU")])
def test_the_command_refuses_cuda_in_one_line(method, message, no_card, cli, tmp_path):
    np.savetxt(tmp_path / "in.csv", X, delimiter=",", header="a,b", comments="")
    options = "-k", 2, "-o", tmp_path / "out.csv", "--method", method, "--device", "cuda"
    result = cli("cluster", tmp_path / "in.csv", *options)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_the_cpu_needs_neither_torch_nor_triton():
    code = (
        "import sys, numpy; from softvox.cluster import FuzzyCMeans; FuzzyCMeans().fit(numpy.eye(3)); "
        "sys.exit(bool({'torch', 'triton'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
