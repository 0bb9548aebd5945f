import ast
import pickle
from importlib import import_module
from pathlib import Path

import nibabel as nib
import pytest
from phantoms import template_phantom

import softvox
from softvox import InputError
from softvox.cli.main import COMMANDS
from softvox.errors import Option, as_flag

ERROR = InputError(
    ("expected ", Option("series"), " in --series/{x}"),
    ("give ", Option("header", False), " or ", Option("device", "cuda")),
    parameter="series",
)


def test_the_fields_make_both_wordings():
    assert (ERROR.problem, ERROR.advice) == (
        "expected series= in --series/{x}",
        "give header=False or device='cuda'",
    )
    assert str(ERROR) == f"{ERROR.problem}; {ERROR.advice}"
    assert ERROR.worded(as_flag) == "expected --series in --series/{x}; give --no-header or --device cuda"
    assert str(InputError("no such file").renamed(a="b")) == "no such file"


def test_renaming_leaves_the_users_text_alone():
    renamed = ERROR.renamed(series="t2_series")
    assert renamed.parameter == "t2_series"
    assert renamed.worded(as_flag).startswith("expected --t2-series in --series/{x};")


def test_the_fields_survive_the_way_back_from_a_worker():
    copy = pickle.loads(pickle.dumps(ERROR))
    assert (str(copy), copy.parameter, copy.worded(as_flag)) == (str(ERROR), "series", ERROR.worded(as_flag))


def test_one_fault_gets_a_flag_in_the_command_and_a_keyword_in_python(cli, tmp_path):
    nib.save(template_phantom().image(), scan := tmp_path / "t1.nii")
    with pytest.raises(InputError) as caught:
        softvox.segment_tissue(scan, contrast="t2")
    assert (caught.value.parameter, caught.value.advice) == ("contrast", "correct contrast= or leave it out")
    run = cli("segment", scan, "--contrast", "t2", "-o", tmp_path)
    assert run.err == f"softvox: error: {caught.value.problem}; correct --contrast or leave it out\n"


def test_every_option_in_a_message_has_a_real_flag():
    names = [name.replace("-", "_") for name in COMMANDS]
    commands = [getattr(import_module(f"softvox.cli.{name}"), name) for name in names]
    commands += [inner for command in commands for inner in getattr(command, "commands", {}).values()]
    flags = {flag for command in commands for parameter in command.params for flag in parameter.opts}
    mentioned = {
        node.args[0].value
        for path in Path(softvox.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") == "Option"
        and isinstance(node.args[0], ast.Constant)
    }
    assert len(mentioned) > 15
    assert {as_flag(Option(name)) for name in mentioned} <= flags
