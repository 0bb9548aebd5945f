import json
import os
import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from study_datasets import contents

from softvox.errors import InputError
from softvox.io.atomic import Drafts
from softvox.io.outputs import Outputs, fingerprint


def write(folder, source, text="result", **options):
    paths = [folder / "Doe_table.csv", folder / "Doe_plot.png"]
    Outputs(paths, source, **options).write(dict.fromkeys(paths, f"{source} {text}".encode()))
    return paths


def assert_refused(folder, source, message):
    before = contents(folder)
    with pytest.raises(InputError, match=message) as caught:
        write(folder, source, "again")
    assert caught.value.parameter == "force" and contents(folder) == before
    assert write(folder, source, "forced", force=True)[1].read_text() == f"{source} forced"
    assert write(folder, source, "its own")[1].read_text() == f"{source} its own"


def test_a_run_replaces_its_own_result_even_after_a_move(tmp_path):
    write(tmp_path / "out", "a")
    moved = shutil.copytree(tmp_path / "out", tmp_path / "moved")
    assert write(moved, "a", "other options")[0].read_text() == "a other options"


def test_another_inputs_result_is_kept(tmp_path):
    write(tmp_path, "a")
    assert_refused(tmp_path, "b", r"Doe_table\.csv already holds the result of another input")


def test_an_edit_is_kept_though_size_and_time_are_the_same(tmp_path):
    plot = write(tmp_path, "a")[1]
    status = plot.stat()
    plot.write_text("a rEsult")
    os.utime(plot, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert_refused(tmp_path, "a", r"Doe_plot\.png has been edited")


@pytest.mark.parametrize("record", [None, "", "[]", '{"source": "a", "files": 3}'])
def test_a_file_with_no_usable_record_is_kept(tmp_path, record):
    path = Outputs(write(tmp_path, "a"), "a").record
    path.unlink() if record is None else path.write_text(record)
    assert_refused(tmp_path, "a", "already exists")


def test_a_link_to_dropped_content_is_kept(tmp_path):
    plot = write(tmp_path, "a")[1]
    plot.unlink()
    plot.symlink_to("annex/object")
    assert_refused(tmp_path, "a", "cannot be read")


def test_removed_results_leave_their_names_free(tmp_path):
    for path in write(tmp_path, "a"):
        path.unlink()
    assert write(tmp_path, "b")[0].read_text() == "b result"


def test_force_replaces_no_input_or_pipe(tmp_path):
    table, plot = write(tmp_path, "a")
    with pytest.raises(InputError, match="also an input"):
        write(tmp_path, "a", inputs=[table], force=True)
    plot.unlink()
    os.mkfifo(plot)
    with pytest.raises(InputError, match="pipe"):
        write(tmp_path, "a", force=True)


def test_a_run_that_stops_between_its_files_can_be_repeated(tmp_path, monkeypatch):
    table, plot = write(tmp_path, "a")
    replace = Path.replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Path, "replace", lambda draft, final: 1 / 0 if final == plot != draft else replace(draft, final)
        )
        write(tmp_path, "a", "second")
    assert (table.read_text(), plot.read_text()) == ("a second", "a result")
    assert write(tmp_path, "a", "third")[1].read_text() == "a third"


def test_of_runs_that_end_together_one_wins(tmp_path):
    table, together = tmp_path / "table.csv", threading.Barrier(4)

    def run(source):
        with Outputs([table], source).staging() as stage:
            stage(table).write_text(source)
            together.wait()
        return source

    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(run, source) for source in "abcd"]
    assert [run.result() for run in runs if not run.exception()] == [table.read_text()]


def test_the_record_is_small_and_names_nothing(tmp_path):
    for number in range(20):
        record = Outputs(write(tmp_path, "a", number), "a").record
    assert record.name.startswith(".") and record.stat().st_size < 300
    assert "Doe" not in record.name + record.read_text() and "/" not in record.read_text()


@pytest.mark.parametrize(("given", "expected"), [(0o600, 0o600), (0o440, 0o660), (0o444, 0o664)])
def test_outputs_are_as_private_as_their_input_and_stay_so(tmp_path, given, expected):
    scan, earlier = tmp_path / "scan", os.umask(0o002)
    try:
        scan.touch(given)
        write(tmp_path / "out", "a", inputs=[scan])
        write(tmp_path / "out", "a")
    finally:
        os.umask(earlier)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "out").iterdir()} == {expected}


def write_run(folder, source, names, **options):
    outputs = Outputs([folder / name for name in names.split()], source, **options)
    outputs.write(dict.fromkeys(outputs.paths, source.encode()), is_whole=True)
    return outputs


def shown(folder):
    return " ".join(sorted(path.name for path in folder.glob("[!.]*")))


@pytest.mark.parametrize("source", ["a", "b"])
def test_stale_results_go_unless_they_are_edited_or_inputs(tmp_path, source):
    write_run(tmp_path, "a", "report map edited input")
    write_run(tmp_path, "a", "neighbor")
    (tmp_path / "edited").write_text("mine")
    for _ in range(2):
        outputs = write_run(tmp_path, source, "report", inputs=[tmp_path / "input"], force=source == "b")
        assert shown(tmp_path) == "edited input neighbor report"
        assert [path.name for path in outputs.stale(outputs.paths)] == ["edited", "input"]
    with pytest.raises(InputError, match="has been edited"):
        write_run(tmp_path, source, "report edited")


def test_what_is_left_of_another_inputs_results_goes_only_by_force(tmp_path):
    write_run(tmp_path, "a", "report map").paths[0].unlink()
    with pytest.raises(InputError, match="map already holds the result of another input"):
        write_run(tmp_path, "b", "report")
    assert shown(tmp_path) == "map"


def test_a_file_that_an_earlier_release_named_otherwise_goes(tmp_path):
    for name in ("T1_report.html", "T1_dseg.tsv"):
        (tmp_path / name).write_text("x")
    files = {fingerprint(path.name): ["2d711642b726b04401627ca9"] for path in tmp_path.iterdir()}
    record = tmp_path / f".softvox-{fingerprint('T1_report.html')}"
    record.write_text(json.dumps({"source": "a", "files": files}))
    write_run(tmp_path, "a", "T1_report.html T1_labels.tsv")
    assert shown(tmp_path) == "T1_labels.tsv T1_report.html"


def test_a_run_clears_dead_drafts_and_spares_its_neighbors(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # as if killed
        patch.setattr(Drafts, "commit", lambda drafts: 1 / 0)
        patch.setattr(Drafts, "__exit__", lambda *_: None)
        write_run(tmp_path, "a", "report map")
    (old := tmp_path / ".softvox-0123456789abcdef.part").touch()
    os.utime(old, (0, 0))
    with Outputs([tmp_path / "neighbor"], "b").staging() as stage:
        live = stage(tmp_path / "neighbor")
        assert len(list(tmp_path.glob(".*.part"))) == 5
        write_run(tmp_path, "a", "report")
        assert list(tmp_path.glob(".*.part")) == [live]


@pytest.mark.parametrize("held", ["table", "map"])
def test_a_result_that_is_open_on_windows_leaves_the_earlier_run_whole(tmp_path, monkeypatch, held):
    write_run(tmp_path, "a", "report table map")
    before, replace = contents(tmp_path), Path.replace

    def as_on_windows(draft, final):
        if final.name == held:
            raise PermissionError(13, "The process cannot access the file")
        return replace(draft, final)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(InputError, match=f"{held}: it is open in another program"):
        write_run(tmp_path, "b", "report table", force=True)
    assert contents(tmp_path) == before
