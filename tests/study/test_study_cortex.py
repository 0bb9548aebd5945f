"""The cortex in a study: what is run and kept current, and what the group level makes of it."""

import json
import re
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from study_datasets import (
    add_scan,
    contents,
    make_dataset,
    read_tsv,
    scan_path,
    small_phantom,
    synthetic_study,
)
from study_parcels import synthetic_parcels, use_fsaverage_surfaces, write_atlas

from softvox.api.study import segment_study
from softvox.api.study_group import summarize_study
from softvox.io.bids.record import Parcels
from softvox.segment.brain import find
from softvox.study.parcels import parcels_from

SCRIPT = '=1+1,"</script><img src=x onerror=console.log(1)>'
# In the order of ENIGMA's tables.
PARCELS = """bankssts caudalanteriorcingulate caudalmiddlefrontal cuneus entorhinal fusiform inferiorparietal
inferiortemporal isthmuscingulate lateraloccipital lateralorbitofrontal lingual medialorbitofrontal
middletemporal parahippocampal paracentral parsopercularis parsorbitalis parstriangularis pericalcarine
postcentral posteriorcingulate precentral precuneus rostralanteriorcingulate rostralmiddlefrontal
superiorfrontal superiorparietal superiortemporal supramarginal frontalpole temporalpole transversetemporal
insula""".split()  # noqa: SIM905


def test_the_cortex_and_an_atlas_are_added_and_kept_current(tmp_path, runs, cli, watch, monkeypatch):
    use_fsaverage_surfaces(monkeypatch)
    dataset, output = make_dataset(tmp_path / "raw", ["sub-1_T1w.nii"]), tmp_path / "out"
    segment_study(dataset, output)
    atlas, networks = write_atlas(tmp_path), watch(find, "label_subject")
    assert "1 segmented" in cli("bids", dataset, output, "participant", "--atlas", *atlas).out
    assert networks.call_count == 1
    [row] = read_tsv(summarize_study(dataset, output).table)
    for prefix, ending in (("", "cortex.tsv"), ("atlas_", "desc-atlas_cortex.tsv")):
        for own in read_tsv(output / f"sub-1/anat/sub-1_{ending}"):
            cells = [row[f"{prefix}{own['name']}_{unit}"] for unit in ("thickness_mm", "area_mm2", "ml")]
            assert cells == [own["thickness_mm"], own["area_mm2"], own["volume_ml"]] and "n/a" not in cells
    assert not [name for name, content in contents(output).items() if str(tmp_path).encode() in content]

    moved = [path.rename(path.with_stem(f"{path.stem}2")) for path in atlas]
    for flags in ({}, {"cortex": True}, {"atlas": moved}):
        assert segment_study(dataset, output, **flags).up_to_date
    assert segment_study(dataset, output, atlas=write_atlas(tmp_path, ("fore", "aft"))).segmented

    # A failure in between loses neither, and the user's own files are needed no more.
    for path in atlas:
        path.unlink()
    scan_path(dataset, "sub-1_T1w.nii").write_bytes(b"no image")
    assert segment_study(dataset, output).failed
    add_scan(dataset, "sub-1_T1w.nii", seed=1)
    shutil.move(output / "sourcedata/atlases", tmp_path / "away")
    assert "give --atlas again" in cli("bids", dataset, output, "participant").err
    shutil.move(tmp_path / "away", output / "sourcedata/atlases")
    assert segment_study(dataset, output).segmented
    [row] = read_tsv(summarize_study(dataset, output).table)
    assert float(row["atlas_ctx-lh-fore_area_mm2"]) > 0 and "atlas_ctx-lh-front_area_mm2" not in row


def test_a_bad_atlas_is_refused_once_before_any_work(tmp_path, runs, cli):
    dataset, _ = synthetic_study(tmp_path, [{"name": "sub-1_T1w.nii"}, {"name": "sub-2_T1w.nii"}])
    run = cli("bids", dataset, tmp_path / "new", "participant", "--atlas", *write_atlas(tmp_path)[::-1])
    assert run.status == 2 and run.err.count("left side's atlas") == 1
    assert not runs and not (tmp_path / "new").exists()


def test_a_scan_whose_cortex_is_refused_keeps_its_volumes(tmp_path, runs, watch):
    dataset, output, image = tmp_path / "raw", tmp_path / "out", small_phantom().image()
    image.set_qform(None, 0)
    image.set_sform(None, 0)
    nib.save(nib.Nifti1Image(image.dataobj, None, image.header), scan_path(dataset, "sub-1_T1w.nii"))
    networks = watch(find, "label_subject")
    study = segment_study(dataset, output, cortex=True)
    assert study.segmented and networks.call_count == 1 and "states no orientation" in study.warnings[0]
    assert segment_study(dataset, output, cortex=True).up_to_date
    [row] = read_tsv(summarize_study(dataset, output).table)
    assert float(row["GM_ml"]) > 0 and row["mean_thickness_mm"] == "n/a"
    assert "states no orientation" in row["cortex_notes"]


def scan(name, thickness=(2.5, 2.5), changes=(), no_thickness="", **measured):
    rng = np.random.default_rng(list(name.encode()))
    rows = synthetic_parcels(PARCELS, rng, thickness)
    for parcel, row in rows.items():
        own = {"note": no_thickness} | dict(changes).get(parcel, {})
        rows[parcel] = row._replace(**own, thickness_mm=np.nan if own["note"] else row.thickness_mm)
    measured |= {
        "cortex": parcels_from(rows, no_thickness),
        "atlas": parcels_from(synthetic_parcels([SCRIPT], rng), ""),
    }
    return {"name": f"sub-{name}_T1w.nii", "age": 30, "atlas": ["left", "right"], "measured": measured}


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    cut = {"coverage": 0.899, "note": "cut off"}
    rows = [
        *(scan(f"usual{number}") for number in range(6)),
        scan("late_ses-2"),
        scan("thin", (2.0, 2.0)),
        scan("uneven", (2.6, 2.4)),
        scan("other", (2.0, 2.0), voxel=[2, 2, 2]),
        scan(
            "cut",
            changes={"ctx-lh-cuneus": cut, "ctx-rh-insula": {"coverage": 0.95}},
            coverage={"Left-Thalamus": 0.5},
        ),
        scan("thick", (2.5, 2.5), {"ctx-lh-cuneus": {"coverage": 0.5}}, "too thick", has_skull=True),
        {"name": "sub-plain_T1w.nii", "age": 30},
        {"name": "sub-refused_T1w.nii", "age": 30, "measured": {"cortex": Parcels(notes="It has none.")}},
    ]
    return summarize_study(*synthetic_study(tmp_path_factory.mktemp("cortex"), rows))


def test_the_tables_have_every_parcel_or_the_reason(summary):
    scans, visits = (pd.read_csv(path, sep="\t") for path in (summary.table, summary.visits))
    for table, path in ((scans, summary.table), (visits, summary.visits)):
        assert list(table) == list(json.loads(path.with_suffix(".json").read_text()))
        assert len(table.filter(regex="^ctx-").columns) == 3 * 70 and table.columns[-1] == "age"
        assert table[f"atlas_ctx-rh-{SCRIPT}_thickness_mm"].count() == 12
    assert np.allclose(
        visits["ctx-rh-insula_percent_icv"], scans["ctx-rh-insula_ml"] / 15, atol=1e-4, equal_nan=True
    )
    scans = scans.set_index("participant_id")
    assert scans.cortex_notes.dropna().to_dict() == {
        "sub-cut": "Cut off: ctx-lh-cuneus.",
        "sub-plain": "It was run without --cortex.",
        "sub-refused": "It has none.",
        "sub-thick": "Too thick. Cut off or beside a mass: ctx-lh-cuneus.",
    }
    missing = scans.filter(regex="^ctx-").isna()
    assert missing.filter(like="ctx-lh-cuneus").loc[["sub-cut", "sub-thick"]].all(axis=None)
    assert missing.sum(axis=1)[["sub-thin", "sub-cut", "sub-thick", "sub-plain"]].tolist() == [0, 3, 72, 210]
    left, right = (scans[f"ctx-{side}_area_mm2"]["sub-uneven"] for side in ("lh", "rh"))
    assert scans.mean_thickness_mm["sub-uneven"] == round((2.6 * left + 2.4 * right) / (left + right), 3)


def test_thickness_makes_suspects_within_a_protocol_and_is_named_where_it_is_mixed(summary):
    found = {
        name.split("/")[0]: [each.split(" at ")[0] for each in why] for name, why in summary.suspect.items()
    }
    assert found == {
        "sub-thin": ["Mean thickness, mm: low"],
        "sub-uneven": ["Left thickness, % of the right: high"],
    }
    text = "\n".join(summary.warnings)
    assert re.findall(r"mix (\w+).*shift (.*) between", text) == [
        ("stripped", "volumes"),
        ("protocols", "volumes and thickness"),
    ]
    assert re.search(r"without --cortex.*\(1\): sub-plain", text) and re.search(r"cortex_notes \(2\)", text)


def test_enigmas_tables_have_its_columns_and_units(summary):
    def read(name):
        return pd.read_csv(summary.enigma / name, keep_default_na=False, na_values="NA")

    ours, volumes = pd.read_csv(summary.table, sep="\t"), read("LandRvolumes.csv")
    assert ",".join(volumes) == (
        "SubjID,LLatVent,RLatVent,Lthal,Rthal,Lcaud,Rcaud,Lput,Rput,Lpal,Rpal,Lhippo,Rhippo,Lamyg,Ramyg,"
        "Laccumb,Raccumb,ICV"
    )
    assert volumes.SubjID.is_unique and {"sub-usual0", "sub-late_ses-2"} < set(volumes.SubjID)
    assert np.allclose(volumes.Lthal, 1000 * ours["Left-Thalamus_ml"], atol=0.6, equal_nan=True)
    assert volumes.Lthal.isna().sum() == 1
    for kind, ending in (("ThickAvg", "thickness_mm"), ("SurfAvg", "area_mm2")):
        table = read(f"CorticalMeasuresENIGMA_{kind}.csv")
        same = {
            f"{side}_{name}_{kind.lower()}": f"ctx-{side.lower()}h-{name}_{ending}"
            for side in "LR"
            for name in PARCELS
        }
        same |= {"LThickness": "ctx-lh_thickness_mm", "RThickness": "ctx-rh_thickness_mm"}
        same |= {"LSurfArea": "ctx-lh_area_mm2", "RSurfArea": "ctx-rh_area_mm2"}
        assert list(table) == ["SubjID", *same, "ICV"] and (table.ICV == 1_500_000).all()
        np.testing.assert_array_equal(table[list(same)], ours[list(same.values())])


def test_the_page_plots_every_parcel(summary, browse):
    with browse(summary.report) as page:
        choice, plot = page.locator("#measure"), page.locator("#plot")
        assert choice.locator("option", has_text="ctx-").count() == 3 * (70 + 4)
        choice.select_option(label="ctx-lh thickness")
        assert "ctx-lh thickness, mm" in plot.text_content() and plot.locator("a").count() == 11
        assert plot.locator('a[href*="uneven"] title').text_content().endswith(": 2.600")
        choice.select_option(label=f"atlas_ctx-lh-{SCRIPT} volume")
        assert f"{SCRIPT} volume, % of ICV" in plot.text_content()
        assert "Desikan-Killiany" in page.locator("#methods").text_content()


def test_a_scan_with_a_thickness_stands_for_its_visit(tmp_path):
    coarse = scan("1_run-2") | {"record": {"verdict": "check", "reasons": ["Its voxels are large."]}}
    summary = summarize_study(*synthetic_study(tmp_path, [scan("1_run-1", no_thickness="too thick"), coarse]))
    assert [row["mean_thickness_mm"] for row in read_tsv(summary.visits)] == ["2.500"]


def test_two_atlases_share_no_column(tmp_path):
    summary = summarize_study(*synthetic_study(tmp_path, [scan("1"), scan("2") | {"atlas": ["a", "b"]}]))
    cells = [[row[f"atlas{number}_ctx-lh_ml"] for number in (1, 2)] for row in read_tsv(summary.table)]
    assert cells == [["240.000", "n/a"], ["n/a", "240.000"]] and "2 atlases" in summary.warnings[0]


def test_a_study_with_no_cortex_shows_none(tmp_path):
    summary = summarize_study(*synthetic_study(tmp_path, [{"name": "sub-1_T1w.nii"}]))
    assert not re.search(
        "thickness|cortex_|ctx-|Desikan", summary.table.read_text() + summary.report.read_text()
    )
    assert [path.name for path in summary.enigma.iterdir()] == ["LandRvolumes.csv"] and not summary.warnings
