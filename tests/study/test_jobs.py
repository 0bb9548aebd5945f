"""One job for each participant: what it runs, what it holds, and what its loss costs."""

import gc
import weakref

import pytest
from study_datasets import add_scan, make_dataset, read_tsv, scan_path

from softvox import measure_change
from softvox.api.study import segment_study
from softvox.api.study_group import summarize_study
from softvox.segment.brain import find
from softvox.study import local, segmenter, work

ALL = [f"sub-1_ses-{session}_{suffix}.nii" for session in (1, 2, 3) for suffix in ("T1w", "FLAIR")]


def test_the_networks_see_each_image_once(tmp_path, runs, watch):
    dataset, output = make_dataset(tmp_path / "raw", ALL[:4]), tmp_path / "out"
    networks = watch(find, "label_subject")  # above the suite's own memory of phantoms
    study = segment_study(dataset, output)
    assert (len(study.segmented), len(study.compared), networks.call_count, runs) == (4, 1, 4, ["sub-1"])

    # A third visit has no FLAIR, so its change needs the second's T1 without one.
    add_scan(dataset, ALL[4])
    networks.reset_mock()
    assert len(segment_study(dataset, output).compared) == 2 and networks.call_count == 2
    lone = measure_change(*(scan_path(dataset, name) for name in ALL[2::2]))
    row = read_tsv(summarize_study(dataset, output).changes)[1]
    assert float(row["brain_percent"]) == pytest.approx(lone.percent["brain"], abs=0.001)


def test_three_visits_need_the_memory_of_two(tmp_path, runs, monkeypatch, request):
    gc.freeze()  # or each collection goes through all that the suite has loaded
    request.addfinalizer(gc.unfreeze)
    dataset, label, read = make_dataset(tmp_path / "raw", ALL[:5]), find.label_subject, segmenter.read_scan
    images, held = {}, []

    def noting(path):
        file = read(path)
        assert path.name not in images
        images[path.name] = weakref.ref(file.scan.data)
        return file

    def counting(scan):
        gc.collect()
        held.append({name.split("_")[1] for name, image in images.items() if image() is not None})
        return label(scan)

    monkeypatch.setattr(segmenter, "read_scan", noting)
    monkeypatch.setattr(find, "label_subject", counting)
    assert len(segment_study(dataset, tmp_path / "out").compared) == 2
    assert held == [{"ses-1"}] * 2 + [{"ses-1", "ses-2"}] * 2 + [{"ses-2", "ses-3"}]


def test_a_scan_that_kills_its_worker_costs_none_of_the_participants_others(tmp_path, monkeypatch):
    names = [f"sub-1_run-{run}_T1w.nii" for run in (1, 2, 3)]
    dataset, compute = make_dataset(tmp_path / "raw", names), work.compute

    def deadly(task, *rest):
        if task.inputs["scan"].name == names[1]:
            raise SystemExit
        return compute(task, *rest)

    def run_here(jobs, cores):
        for job in jobs:
            try:
                yield job, work.run_job(job)
            except SystemExit:
                yield job, "its process died"

    monkeypatch.setattr(work, "compute", deadly)
    monkeypatch.setattr(local, "run_locally", run_here)
    assert segment_study(dataset, tmp_path / "out").failed == {f"sub-1/anat/{names[1]}": "its process died"}
    statuses = [row["status"] for row in read_tsv(summarize_study(dataset, tmp_path / "out").table)]
    assert statuses == ["done", "failed", "done"]
