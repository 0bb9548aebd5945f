"""The norms in `segment`, and in a study of written records."""

import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from study_datasets import read_tsv, small_phantom, synthetic_study
from study_parcels import synthetic_parcels

import softvox
from softvox.anatomy.engine.weights import weights_stamp
from softvox.api.norms import read_request, with_norms
from softvox.api.study_group import summarize_study
from softvox.io.bids.record import read_record
from softvox.io.reference import bundled_reference, read_references, reference_bytes
from softvox.study.parcels import parcels_from


def study(folder, rows):
    """As the shipped networks would have measured it."""
    dataset, output = synthetic_study(folder, rows)
    for path in output.rglob("*_status.json"):
        record = read_record(path)
        provenance = replace(record.provenance, options={"version": "1", "weights": weights_stamp()})
        path.write_bytes(replace(record, provenance=provenance).to_bytes())
    return dataset, output


def test_each_age_and_sex_gives_the_right_z_or_names_its_cell(tmp_path):
    cells = [
        (72, "F"),
        (72, "female"),
        ("864 months", "f"),
        (72, "M"),
        (72, "2"),
        (999, "F"),
        ("89+", "F"),
        (9, "F"),
    ]
    measured = {"regions": {"Left-Hippocampus": 3.0}}
    rows = [
        {"name": f"sub-{n}_T1w.nii", "age": 72, "sex": "F", "measured": measured} for n in range(len(cells))
    ]
    dataset, output = study(tmp_path, rows)

    def run(cells, **sidecar):
        lines = [f"sub-{n}\t{age}\t{sex}\n" for n, (age, sex) in enumerate(cells)]
        (dataset / "participants.tsv").write_text("participant_id\tage\tsex\n" + "".join(lines))
        (dataset / "participants.json").write_text(json.dumps(sidecar))
        summary = summarize_study(dataset, output)
        table = read_tsv(summary.table)
        return [row.get("Left-Hippocampus_z", "n/a") for row in table], table, " ".join(summary.warnings)

    z, table, warnings = run(cells)
    assert z[0] == z[1] == z[2] != "n/a" and abs(float(z[3]) - float(z[0])) < 0.2 and z[4:] == ["n/a"] * 4
    for row, said in zip(
        table[4:7], ('sex of sub-4, "2"', 'sub-5 in participants.tsv, "999"', '"89+"'), strict=True
    ):
        assert said in row["norms_notes"] and said in warnings
    assert "adults" in table[7]["norms_notes"]
    in_months = [(864, 2), (900, 1), (96, 1)]
    unstated, _, warnings = run(in_months)
    assert set(unstated) == {"n/a"} and '"864", and others seem to be months' in warnings
    stated, *_ = run(in_months, age={"Units": "months"}, sex={"Levels": {"1": "male", "2": "Female"}})
    assert stated[0] == z[0] and stated[2] == "n/a"


def test_controls_give_a_reference_thickness_centiles_suspects_and_curves(tmp_path, cli, browse):
    rng = np.random.default_rng(0)

    def row(number, group, hippocampus=4.0, thickness=2.5, **measured):
        regions = {"Left-Hippocampus": hippocampus * rng.normal(1, 0.03)}
        parcels = synthetic_parcels(["insula"], rng, thickness * rng.normal(1, 0.02, 2))
        measured |= {"regions": regions, "cortex": parcels_from(parcels, "")}
        return {
            "name": f"sub-{number:02}_T1w.nii",
            "age": 30.37 + number,
            "group": group,
            "measured": measured,
        }

    rows = [row(number, "Control") for number in range(17)]
    rows += [row(17, "patient", 2.6, 2.1), row(18, "Control", voxel=[1, 1, 1.2])]
    rows += [rows[0] | {"name": "sub-00_run-2_T1w.nii"}]
    dataset, output = study(tmp_path, rows)
    for bad, word in (
        ("group", '"group"'),
        ("arm=1", "no column"),
        ("group=x", "Control"),
        ("group=patient", "fewer"),
    ):
        run = cli("bids", dataset, output, "group", "--controls", bad)
        assert run.status == 2 and word in run.err and not list(output.glob("group_*"))
    summary = summarize_study(dataset, output, controls="group=control")
    table = {row["scan"].rpartition("/")[2]: row for row in read_tsv(summary.table)}
    first, again, patient, alone = (table[f"sub-{name}_T1w.nii"] for name in ("00", "00_run-2", 17, 18))
    assert first["Left-Hippocampus_z"] == again["Left-Hippocampus_z"]  # both without that person
    assert first["norms_reference"].startswith("17 controls") and "bundled" in alone["norms_reference"]
    assert alone["ctx-lh_thickness_z"] == "n/a" and any(
        "under 5 controls" in each for each in summary.warnings
    )
    assert float(patient["Left-Hippocampus_centile"]) < 1 and float(patient["ctx-lh_thickness_z"]) < -4
    assert "Far from the norms" in summary.suspect[patient["scan"]][0]
    [reference] = read_references(summary.reference)
    assert reference.norms["ctx-lh", "thickness_mm"].ages == (30, 50)
    assert "sub-" not in summary.reference.read_text()
    with browse(summary.report) as page:
        assert page.locator("#band").count() == 1 and "17 controls" in page.inner_text("#unplotted")
    for controls in (None, "group=Control"):  # neither run takes the other's files for a stranger's
        assert bool(summarize_study(dataset, output, controls=controls).reference) == bool(controls)


def test_segment_writes_the_norms_and_takes_a_reference_of_its_protocol(tmp_path, cli):
    nib.save(small_phantom().image(), scan := tmp_path / "T1w.nii")
    assert cli("segment", scan, "-o", tmp_path / "out", "--age", "89+").status == 2
    run = cli("segment", scan, "-o", tmp_path / "out", "--age", 72, "--sex", "F")
    rows = {row["name"]: row for row in read_tsv(tmp_path / "out/T1w_norms.tsv")}
    assert "n/a; slices over" in run.out and rows["Left-Hippocampus"]["centile"] == "n/a"
    assert 0 < float(rows["Left-Lateral-Ventricle"]["centile"]) < 100
    assert "where chance would give" in (tmp_path / "out/T1w_report.html").read_text()

    plain = softvox.segment_tissue(scan)
    assert (
        not plain.centiles and plain.save(tmp_path / "out") and not (tmp_path / "out/T1w_norms.tsv").exists()
    )
    bundled, key, path = bundled_reference(), ("Left-Hippocampus", "volume_ml"), tmp_path / "reference.json"
    own = bundled.acquisition._replace(voxel=(3, 3, 3), has_skull=False)

    def hippocampus(*scanners, voxel=own.voxel):
        local = bundled._replace(norms={key: bundled.norms[key]._replace(thickest_mm=None)}, controls=9)
        kinds = (own._replace(scanner=each, voxel=voxel) for each in scanners)
        path.write_bytes(reference_bytes(local._replace(acquisition=each) for each in kinds))
        result = with_norms(plain, read_request(72, "f", path), [scan])
        return result.centiles[key[0]], next(row.note for row in result.norms if row.name == key[0])

    assert hippocampus("3 T A")[0] == pytest.approx(50, abs=50)
    assert (
        "no protocol" in hippocampus("3 T A", voxel=(1, 1, 1))[1]
        and "several" in hippocampus("3 T A", "3 T B")[1]
    )
    (tmp_path / "T1w.json").write_text('{"MagneticFieldStrength": 3, "ManufacturersModelName": "B"}')
    assert not hippocampus("3 T A", "3 T B")[1] and "no protocol" in hippocampus("3 T A")[1]
