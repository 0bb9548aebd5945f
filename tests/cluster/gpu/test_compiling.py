import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "benchmarks" / "gpu" / "compile.py"


@pytest.mark.skipif(not (find_spec("torch") and find_spec("triton")), reason="needs the gpu extra")
def test_the_real_compiler_builds_each_kernel_for_ampere_and_hopper(tmp_path):
    """The interpreter accepts code that the compiler rejects. A process can have only one of the two."""
    cases = "fused_pass d=16 k=10 m=2.0", "settle d=3", "distances"
    result = subprocess.run(
        [sys.executable, SCRIPT, "--cards", "80", "90", "--only", *cases],
        env=os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    table = [line.strip("| ").split(" | ") for line in result.stdout.splitlines()[2:]]
    assert len(table) == 2 * len(cases)
    for case, _, _, spilled, _, instructions in table:
        assert spilled == "0"
        assert "MMA" in instructions or case.startswith("distances")
