"""The norms on plain numbers, and their file."""

import json

import numpy as np
import pytest

from softvox import InputError
from softvox.anatomy.engine.weights import weights_stamp
from softvox.api.norms import read_request
from softvox.io.reference import bundled_reference, read_references, reference_bytes
from softvox.norms.adapt import adapt
from softvox.norms.curves import People
from softvox.norms.reference import THICKNESS, VOLUME
from softvox.norms.scores import Case, Person, objection_to, score, whole_volumes

HIPPOCAMPUS, BUNDLED = ("Left-Hippocampus", VOLUME), bundled_reference()
NORM = BUNDLED.norms[HIPPOCAMPUS]


def site(count, scale, rng):
    people = People(rng.uniform(20, 85, count), rng.integers(0, 2, count), rng.normal(1500, 130, count))
    return people, scale * (NORM.value_at(people) + rng.normal(0, NORM.sd, count))


def test_the_bundled_reference_is_of_the_shipped_networks():
    assert BUNDLED.acquisition.networks == weights_stamp(), "run benchmarks/norms/calibrate.py"
    young, old, large = NORM.value_at(People(np.array([30, 85, 30]), 0.5, np.array([1500, 1500, 1800])))
    assert 2.5 < old < young - 0.4 < large - 0.6 < 3.5


@pytest.mark.parametrize("prior", [NORM, None])
def test_thirty_controls_undo_a_site_and_find_a_loss(prior):
    rng, shares = np.random.default_rng(0), []
    for scale in np.linspace(0.88, 1.12, 60):
        (local, _), (people, values) = adapt(prior, *site(30, scale, rng)), site(100, scale, rng)
        shares.append([np.mean(local.z(people, kept * values) < -1.645) for kept in (1, 0.85)])
    healthy, found = np.mean(shares, axis=0)
    assert 0.03 < healthy < 0.08 and found > 0.4
    assert local.z(people, local.value_at(people, -2)) == pytest.approx(np.full(100, -2))


@pytest.mark.parametrize("prior", [NORM, None])
def test_a_control_is_scored_as_if_it_had_not_been_fitted(prior):
    people, values = site(16, 1.1, np.random.default_rng(1))
    without, _ = adapt(prior, People(*(each[1:] for each in people)), values[1:])
    assert adapt(prior, people, values)[1].z(people, values)[0] == pytest.approx(without.z(people, values)[0])
    assert adapt(prior, People(*(each[:4] for each in people)), values[:4]) is None


def note(key=HIPPOCAMPUS, age=70, icv=1500, verdict="pass", left_out=False, coverage=1, **scan):
    values = {key: 3.0} | whole_volumes({HIPPOCAMPUS[0]: 3.0}, {HIPPOCAMPUS[0]: coverage})
    objection, acquisition = objection_to(age, icv, verdict, left_out), BUNDLED.acquisition._replace(**scan)
    row = next(score([Case(Person(age, "f"), icv or np.nan, acquisition, values, objection)], BUNDLED).of(0))
    assert np.isnan([row.expected, row.z, row.centile]).tolist() == [bool(row.note)] * 3
    return row.note


def test_what_the_evidence_does_not_bear_gets_a_reason_and_no_centile():
    assert note() == note(verdict="check", voxel=(1, 1, 1.2)) == ""
    for word, case in [
        ("adults", {"age": 12}),
        ("ages 18 to 100", {"age": 104}),
        ("failed", {"verdict": "fail"}),
        ("mass", {"left_out": True}),
        ("cut off", {"coverage": 0.93}),
        ("in view", {"icv": None}),
        ("ICV", {"icv": 2600}),
        ("slices", {"voxel": (1, 1, 5)}),
        ("T1", {"contrast": "flair"}),
        ("T1", {"is_enhanced": True}),
        ("weights", {"networks": "earlier"}),
        ("no bundled norm", {"key": ("ctx-lh", THICKNESS)}),
        ("off in tests", {"key": ("Left-Caudate", VOLUME)}),
    ]:
        assert word in note(**case)


def test_an_age_and_a_sex_are_read_only_where_they_mean_one_thing():
    for age, sex in ((72, "F"), ("72", "female"), ("864 months", " f")):
        assert read_request(age, sex, None).person == (72, "f")
    for age in (999, 864, "89+", "60-80", -1, float("nan"), "old", None):
        with pytest.raises(InputError, match=f'"{age}"'.replace("+", r"\+") if age else "age"):
            read_request(age, "f", None)
    with pytest.raises(InputError, match='sex=, but got "2"'):
        read_request(72, "2", None)


def test_a_file_of_format_1_keeps_its_meaning_and_a_bad_one_is_refused(tmp_path):
    row = {"name": "ctx-lh", "measure": THICKNESS, "weights": list(range(1, 12)), "sd": 2, "freedom": 1e9}
    row |= {"covariance": np.diag([3, 0, 0, 0, 0]).tolist(), "is_log": False, "ages": [20, 100]}
    row |= {"thickest_mm": None, "is_prior_only": False}
    protocol = {"contrast": "t1", "voxel": [1, 1, 1], "has_skull": True, "networks": "w", "scanner": ""}
    protocol |= {"is_enhanced": False, "controls": 20, "norms": [row]}
    text, path = (
        json.dumps({"kind": "softvox reference", "format": 1, "protocols": [protocol]}),
        tmp_path / "r",
    )
    path.write_text(text)
    path.write_bytes(reference_bytes(read_references(path)))
    expected = np.dot(range(1, 12), [1, 2, 4, 3, 0.5, 8, 9, 27, 6, 1, 1.5])
    assert read_references(path)[0].norms["ctx-lh", THICKNESS].z(
        People(95, 1, 1950), expected + 4
    ) == pytest.approx(1)
    for word, bad in [
        ("is not one", text[:50]),
        ("later format", text.replace('"format": 1', '"format": 2')),
        ("damaged", text.replace('"sd": 2', '"sd": 0')),
        ("damaged", text.replace("10, 11", "10")),
        ("damaged", text.replace(json.dumps(protocol), "")),
    ]:
        path.write_text(bad)
        with pytest.raises(InputError, match=word):
            read_references(path)
