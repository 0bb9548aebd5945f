import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from slice_phantoms import heads, write_class_folders, write_dicom

pytest.importorskip("torch")

from softvox import InputError
from softvox.api import recognize


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_class_folders(tmp_path_factory.mktemp("data"), 24)


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.safetensors"
    recognize.train(data, path, epochs=5, device="cpu")
    return path


@pytest.mark.parametrize("killed_after", [1, 4])
def test_a_killed_training_resumes_to_the_same_bytes(cli, data, model, tmp_path, killed_after):
    def kill(checkpoint):
        if len(checkpoint.history) == killed_after:
            raise KeyboardInterrupt

    output = tmp_path / "m.safetensors"
    with pytest.raises(KeyboardInterrupt):
        recognize.train(data, output, epochs=5, device="cpu", on_epoch=kill)
    assert not output.exists()
    result = cli("recognize", "train", data, "-o", output, "--epochs", 5, "--device", "cpu")
    assert f"resumed after epoch {killed_after}" in result.err and "epoch 1/5" not in result.err
    assert "no patient IDs" in result.out
    figures = [
        line for line in (result.out + result.err).splitlines() if "accuracy" in line or "recall" in line
    ]
    assert figures and all("inflated" in line for line in figures)
    assert (tmp_path / "m_report.html").read_text().count(", inflated<") == 4
    assert output.read_bytes() == model.read_bytes()
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["m.safetensors", "m_report.html"]


def test_a_checkpoint_for_another_seed_is_not_used(cli, data, model, tmp_path):
    with pytest.raises(SystemExit):
        recognize.train(data, tmp_path / "m", epochs=5, on_epoch=lambda _: sys.exit())
    result = cli("recognize", "train", data, "-o", tmp_path / "m", "--epochs", 5, "--seed", 1)
    assert "afresh" in result.err and "epoch 1/5" in result.err
    assert (tmp_path / "m").read_bytes() != model.read_bytes()


@pytest.mark.parametrize("source", ["patient column", "DICOM patient IDs", "subfolders"])
def test_patients_stay_on_one_side_and_out_of_the_outputs(tmp_path, source):
    rows = []
    for index, (image, label, patient) in enumerate(zip(*heads(16), strict=True)):
        name = f"{label}/{patient}/{index:02d}" if source == "subfolders" else f"{label}/{index:02d}"
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        write_dicom(tmp_path / "in" / name, image, f"CANARY{patient if source.startswith('DICOM') else ''}")
        rows.append((f"in/{name}", label, f"CANARY{patient}"))
    rows.sort()
    (tmp_path / "t.csv").write_text("path,label,patient\n" + "\n".join(map(",".join, rows)))
    trained = recognize.train(tmp_path / ("t.csv" if "column" in source else "in"), tmp_path / "m", epochs=1)
    patients, held = np.array(rows)[:, 2], trained.training.validation.held_out
    assert source in trained.statement and not set(patients[held]) & set(patients[~held])
    assert not trained.training.validation.is_inflated and "inflated" not in trained.report.read_text()
    assert b"CANARY" not in (tmp_path / "m").read_bytes() + trained.report.read_bytes()


def test_predict_names_unreadable_files_and_keeps_names_as_text(cli, data, model, tmp_path):
    heap, table, page = tmp_path / "heap", tmp_path / "p.csv", tmp_path / "p.html"
    heap.mkdir()
    for name in ("=1+1.png", "<script>.png"):
        shutil.copy(data / "disc" / "000.png", heap / name)
    (heap / "broken.png").write_text("not an image")
    result = cli("recognize", "predict", model, heap, "-o", table, "--report", page, "--training", data)
    assert result.status == 0 and "broken.png" in result.err
    rows = rows_of(table)
    assert list(rows[0]) == ["path", "prediction", "p_disc", "p_ring", "unfamiliar"]
    assert [row["path"] for row in rows] == ["<script>.png", "'=1+1.png"]
    assert float(rows[0]["p_disc"]) + float(rows[0]["p_ring"]) == pytest.approx(1)
    text = page.read_text()
    assert "<script>" not in text and "disc/000.png" in text and "broken.png" in text


def test_group_sorts_without_labels_and_copies_make_no_group(cli, tmp_path):
    images, labels, _ = heads(89, kinds=("disc", "ring"))
    (tmp_path / "heap").mkdir()
    for index, image in enumerate([*images, *[images[0]] * 60]):
        Image.fromarray(image).save(tmp_path / "heap" / f"{index:03d}.png")
    assert cli("recognize", "group", tmp_path / "heap", "-k", 2, "-o", tmp_path / "out").status == 0
    groups = [row["group"] for row in rows_of(tmp_path / "out" / "groups.csv")]
    assert groups == ["1" if label == "disc" else "2" for label in labels] + ["1"] * 60
    assert Image.open(tmp_path / "out" / "contact_sheet.png").height > 2 * 128


def test_group_on_a_models_features(cli, data, model, tmp_path):
    shutil.copytree(data, tmp_path / "heap")
    for _ in range(2):  # the first run's results lie in the folder that the second reads
        result = cli("recognize", "group", tmp_path, "-k", 3, "-o", tmp_path, "--model", model)
        rows = rows_of(tmp_path / "groups.csv")
        assert (result.status, result.err, len(rows)) == (0, "", 24)
        assert {row["group"] for row in rows} == {"1", "2", "3"}


def test_bad_input_gets_one_line_and_writes_nothing(cli, data, model, tmp_path):
    (tmp_path / "empty").mkdir()
    shutil.copytree(data / "disc", tmp_path / "one" / "disc")
    (tmp_path / "cut").write_bytes(model.read_bytes()[:-1000])
    out = tmp_path / "out"
    for message, arguments in [
        ("is empty", ["train", tmp_path / "empty", "-o", out]),
        ("one class", ["train", tmp_path / "one", "-o", out]),
        ("also an input", ["train", data, "-o", data / "disc" / "000.png"]),
        ("cut off", ["predict", tmp_path / "cut", data, "-o", out]),
        ("also an input", ["predict", model, data, "-o", model]),
        ("--training", ["predict", model, data, "-o", out, "--report", tmp_path / "r.html"]),
        ("more different images", ["group", data, "-k", 24, "-o", out]),
    ]:
        result = cli("recognize", *arguments)
        assert (result.status, result.err.count("\n")) == (2, 1) and message in result.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "empty", "one"]


def test_without_torch_there_is_help_and_an_install_command():
    script = (
        "import sys; sys.modules.update(torch=None, safetensors=None, pydicom=None)\n"
        "from softvox.cli.main import main\n"
        "assert main(['recognize', 'train', '--help']) == 0\n"
        "sys.exit(main(['recognize', 'train', 'data', '-o', 'model']))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 1 and "[recognize]" in result.stderr and "Traceback" not in result.stderr


def test_a_label_table_is_replaced_only_by_force(cli, data, model, tmp_path):
    table = tmp_path / "groups.csv"
    table.write_text("path,label\n")
    for arguments in (["train", data, "-o", table], ["group", data, "-k", 2, "-o", tmp_path]):
        result = cli("recognize", *arguments)
        assert result.status == 2 and f"{table} already exists" in result.err and "epoch" not in result.err
    predict = ["recognize", "predict", model, data, "-o", table]
    assert cli(*predict).status == 2
    assert list(tmp_path.iterdir()) == [table] and table.read_text() == "path,label\n"
    assert [cli(*predict, "--force").status, cli(*predict).status] == [0, 0]
    assert "another input" in cli("recognize", "predict", model, data / "disc", "-o", table).err


def test_a_model_of_other_slices_is_kept(model, tmp_path):
    before = model.read_bytes()
    with pytest.raises(InputError, match="another input"):
        recognize.train(write_class_folders(tmp_path / "other", 8, seed=1), model)
    classifier, path = recognize.load_classifier(model, "cpu"), tmp_path / "mine"
    path.write_text("notes")
    with pytest.raises(InputError, match="already exists"):
        recognize.save_classifier(classifier, path)
    recognize.save_classifier(classifier, path, force=True)
    recognize.save_classifier(classifier, path)
    assert path.read_bytes() == model.read_bytes() == before
