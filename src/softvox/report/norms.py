"""The main structures on their curves against age, and the table of every z."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from softvox.anatomy.labels import LOBES, REGIONS
from softvox.norms.curves import Norm, People
from softvox.norms.reference import THICKNESS, VOLUME
from softvox.norms.scores import Score, Scores, people_of
from softvox.report.chart import limits, ticks
from softvox.report.names import plain_name
from softvox.report.regions import values_of

_MAIN = (
    "Hippocampus",
    "Amygdala",
    "Thalamus",
    "Lateral-Ventricle",
    "Cerebral-Cortex",
    "Cerebral-White-Matter",
)
_SIDES = {"Left": "#0072b2", "Right": "#d55e00"}
_MARKED, _BY_CHANCE = 2, 0.0455
_ACROSS, _UP = (34, 236), (110, 6)


def _chart(title: str, sides: Mapping[str, tuple[Score, Norm]], person: People) -> dict[str, Any]:
    ages = np.linspace(*next(iter(sides.values()))[1].ages, 28)
    curves = {
        side: [norm.value_at(person._replace(age=ages), z) for z in (-_MARKED, 0, _MARKED)]
        for side, (_, norm) in sides.items()
    }
    low, high = limits(np.append(list(curves.values()), [score.value for score, _ in sides.values()]))

    def x(age: Any) -> Any:
        return np.interp(age, ages[[0, -1]], _ACROSS).round(1)

    def y(value: Any) -> Any:
        return np.interp(value, (low, high), _UP).round(1)

    def line(values: Any, step: int = 1) -> str:
        return " ".join([f"{a},{b}" for a, b in zip(x(ages), y(values), strict=True)][::step])

    return {
        "title": title,
        "across": {x(age): text for age, text in ticks(ages[0], ages[-1]).items()},
        "up": {y(value): text for value, text in ticks(low, high).items()},
        "sides": [
            {
                "color": _SIDES[side],
                "band": f"{line(below)} {line(above, -1)}",
                "middle": line(middle),
                "point": (x(person.age).item(), y(sides[side][0].value)),
            }
            for side, (below, middle, above) in curves.items()
        ],
    }


def _asymmetry(left: float, right: float) -> float:
    return 200 * (left - right) / (left + right)


def norms_context(scores: Scores) -> dict[str, Any]:
    """What norms.html needs, of the first case."""
    rows, person = {(row.name, row.measure): row for row in scores.of(0)}, people_of(scores.cases[:1])
    scored = {key: row for key, row in rows.items() if not row.note}
    pairs = {
        name.removeprefix("Left-"): [(name, measure), (name.replace("Left-", "Right-"), measure)]
        for name, measure in rows
        if name.startswith("Left-")
    }
    drawn = {f"{plain_name(name)}, mL": pairs.get(name, []) for name in _MAIN}
    drawn["Cortical thickness, mm"] = [("ctx-lh", THICKNESS), ("ctx-rh", THICKNESS)]
    charts = [
        _chart(title, sides, person)
        for title, keys in drawn.items()
        if (
            sides := {
                side: (scored[key], scores.reference.norms[key])
                for side, key in zip(_SIDES, keys, strict=False)
                if key in scored
            }
        )
    ]
    withheld, occupancy = defaultdict(list), {}
    for row in rows.values():
        if row.note:
            withheld[row.note].append(plain_name(row.name, with_side=False).lower())
    for side in _SIDES:
        own, horn = (rows[f"{side}-{name}", VOLUME] for name in ("Hippocampus", "Inf-Lat-Vent"))
        if math.isfinite(share := own.value / ((own.value + horn.value) or math.nan)):
            occupancy[side.lower()] = share, own.expected / (own.expected + horn.expected)
    table = [
        (
            plain_name(name),
            left,
            right,
            _asymmetry(left.value, right.value),
            _asymmetry(left.expected, right.expected),
        )
        for name, (left, right) in ((name, map(rows.__getitem__, keys)) for name, keys in pairs.items())
        if not (left.note and right.note)
    ]
    return {
        "person": scores.cases[0].person,
        "reference": scores.reference,
        "charts": charts,
        "table": table,
        "places": {
            label.name: ("Lobes" if label in LOBES else "Regions", values_of(label))
            for label in REGIONS + LOBES
        },
        "centiles": {
            name: row.centile
            for (name, measure), row in scored.items()
            if measure == THICKNESS or not name.startswith("ctx-")
        },
        "count": len(scored),
        "limit": _MARKED,
        "marked": [(plain_name(row.name), row) for row in scored.values() if abs(row.z) > _MARKED],
        "share_marked": _BY_CHANCE,
        "occupancy": occupancy,
        "withheld": {note: list(dict.fromkeys(names)) for note, names in withheld.items()},
    }
