import os
import subprocess
import sys
from unittest.mock import Mock

import pytest

import softvox
from softvox.cli.main import COMMANDS


def test_no_arguments_list_the_commands_in_order_with_whole_summaries(cli):
    run = cli()
    assert (run.status, run.out) == (0, cli("--help").out)
    listed = run.out.partition("Commands:\n")[2]
    assert tuple(line.split()[0] for line in listed.splitlines() if line[2] != " ") == COMMANDS
    assert "For research, not for diagnosis." in " ".join(listed.split())


def test_version(cli):
    assert cli("--version").out == f"softvox {softvox.__version__}\n"


@pytest.mark.parametrize(
    "command",
    [
        *(name for name in COMMANDS if name != "recognize"),
        *(f"recognize {name}" for name in ("train", "predict", "group")),
    ],
)
def test_help_explains_every_argument(cli, command):
    run = cli(*command.split(), "--help")
    assert run.status == 0
    for argument in run.out.splitlines()[0].partition("[OPTIONS]")[2].split():
        assert f"\n  {argument.rstrip('.')}: " in run.out


@pytest.mark.parametrize("command", ["nothing", "recognize", "bids in out", "prepare --threads all"])
def test_a_wrong_command_line_gets_one_line(cli, command):
    run = cli(*command.split())
    assert (run.status, run.out) == (2, "")
    assert run.err.startswith("softvox: error: ") and run.err.endswith(" See --help.\n")
    assert run.err[:-1].isprintable()


def test_a_stray_end_of_file_is_not_taken_for_ctrl_c(cli, monkeypatch):
    monkeypatch.setattr("softvox.precompile.compile_all", Mock(side_effect=EOFError))
    with pytest.raises(RuntimeError) as caught:
        cli("prepare")
    assert isinstance(caught.value.__cause__, EOFError)


@pytest.mark.skipif(os.name == "nt", reason="Windows gives no EPIPE")
def test_a_broken_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        command = [sys.executable, "-m", "softvox", "segment", "--help"]
        run = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr) == (1, b"")
