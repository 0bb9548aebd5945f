"""Each run is a fresh process on a tiny package, with a cache folder of its own."""

import os
import subprocess
import sys
from pkgutil import resolve_name

import nibabel as nib
import pytest
from phantoms import template_phantom

from softvox import precompile

SOURCES = {
    "__init__": "",
    "constants": "STEP = 1",
    "intrinsics": """
from numba.extending import intrinsic

@intrinsic
def hundreds(typing_context):
    from numba import int64
    return int64(), lambda context, builder, signature, arguments: context.get_constant(int64, 100)
""",
    "inner": """
from softvox.jit import deferred, kernel
from . import (
    constants,
)

hundreds = deferred("demo.intrinsics:hundreds")

@kernel()
def inner(x):
    return x + constants.STEP + hundreds() + 10
""",
    "outer": """
from softvox.jit import kernel
from demo.inner import inner

@kernel()
def outer(x):
    return inner(x)
""",
    "unrelated": "STEP = 1",
}
CALL = "import sys; from demo.outer import outer; print(outer({}), int('numba' in sys.modules))"


class Package:
    def __init__(self, root):
        self.root = root
        (root / "demo").mkdir()
        for name, source in SOURCES.items():
            (root / f"demo/{name}.py").write_text(source)

    def edit(self, name, old, new):
        (self.root / f"demo/{name}.py").write_text(SOURCES[name].replace(old, new))

    def start(self, argument=0, first="", **environment):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(self.root / "cache"), **environment}
        command = [sys.executable, "-B", "-c", first + CALL.format(argument)]
        return subprocess.Popen(command, cwd=self.root, env=environment, stdout=subprocess.PIPE, text=True)

    def run(self, *given, **named):
        """The kernel's result, and 1 if it needed Numba."""
        return self.start(*given, **named).communicate()[0].split()

    def files(self, pattern="outer*"):
        return list((self.root / "cache").rglob(pattern))


@pytest.fixture
def package(tmp_path):
    return Package(tmp_path)


def test_a_change_to_anything_that_a_kernel_uses_is_noticed(package):
    assert package.run() == ["111", "1"]
    package.edit("unrelated", "1", "2")
    assert package.run() == ["111", "0"]
    for name, old, new, result in [
        ("inner", "10", "20", "121"),
        ("constants", "1", "2", "122"),
        ("intrinsics", "100", "200", "222"),
    ]:
        package.edit(name, old, new)
        assert package.run() == [result, "1"]
    assert len(package.files()) == 1


def test_first_runs_on_unlike_processors_share_a_folder(package):
    runs = [(0, {}), (0.5, {}), (0, {"NUMBA_CPU_NAME": "generic"})]
    for process in [package.start(argument, **environment) for argument, environment in runs]:
        assert process.communicate()[0].split()[1] == "1"
    assert len(package.files()) == len(runs)
    for argument, environment in runs:
        assert package.run(argument, **environment) == [str(111 + argument), "0"]


def test_a_damaged_or_misplaced_file_is_a_miss(package):
    package.run(0), package.run(0.5)
    one, other = package.files()
    other.write_bytes(one.read_bytes())
    one.write_bytes(one.read_bytes().replace(b"ELF", b"elf")[:-1])
    assert package.run(0) == ["111", "1"] and package.run(0.5) == ["111.5", "1"]


@pytest.mark.parametrize(
    "change",
    [
        "import softvox.jit.machine_code as code; code._c_module = lambda name: None;",
        "import numba.core.codegen as numba; numba.CPUCodegen.magic_tuple = lambda _: 'unlike';",
    ],
)
def test_without_the_internals_the_plain_cache_serves(package, change):
    assert package.run(first=change) == ["111", "1"]
    assert package.files("outer*.nbi")


def test_a_read_only_install_is_read_and_what_it_lacks_goes_to_the_home(package):
    places = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(package.root / "cache")}
    assert package.run(**places) == ["111", "1"] and not package.files()
    read_only = (
        "from pathlib import Path; write = Path.write_bytes;"
        "Path.write_bytes = lambda at, data: write(at / 'x' if '__pycache__' in at.parts else at, data);"
    )
    assert package.run(first=read_only, **places) == ["111", "0"]
    assert [package.run(0.5, first=read_only, **places)[1] for _ in range(2)] == ["1", "0"]
    assert len(package.files()) == 1


def test_prepare_compiles_the_listed_kernels_for_one_processor_or_for_most(cli, tmp_path, monkeypatch):
    listing = precompile.read_listing()
    for entry in listing:  # if one fails, run tools/list_kernels.py
        assert resolve_name(entry.name).prepare(entry.signature).__module__ == entry.name.partition(":")[0]
    monkeypatch.setattr(precompile, "read_listing", lambda: listing[:1])
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert cli("prepare", "--portable", "--threads", "1").status == 0
    script = """
import softvox.space.resample as space, numpy, sys
space.resample(space.Scan(numpy.ones((2, 2, 2)), numpy.eye(4)), (2, 2, 2), numpy.eye(4))
print(sys.modules["softvox.jit.target"].CPU_NAME, "numba" in sys.modules)
"""
    name, has_compiled = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert name in ("x86-64-v3", "generic") and has_compiled == "False"


def test_a_second_run_of_the_commands_needs_no_compiler(tmp_path):
    nib.save(template_phantom().image(), tmp_path / "t1.nii")
    (tmp_path / "t.csv").write_text("a,b\n" + "".join(f"{i % 7}.5,{i % 11}.5\n" for i in range(40)))
    script = """
import sys
from softvox.cli.main import main

for command in "segment t1.nii -o out", "cluster t.csv -k 2 -o c.csv", "compress t1.nii -o t1.svx":
    assert main([*command.split(), "--force"]) == 0
print("numba" in sys.modules)
"""
    for _ in range(2):
        run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split()[-1] == "False", run.stderr
