"""The file of a reference: the bundled one, or a study's `group_reference.json`."""

import json
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from softvox import norms
from softvox.errors import InputError, Option
from softvox.io.json_files import read_json
from softvox.norms.curves import LOCAL_TERMS, Norm, People, terms
from softvox.norms.reference import Acquisition, Key, Reference

_KIND, _FORMAT = "softvox reference", 1
BUNDLED = Path(norms.__file__).with_name("nomis") / "reference.json"


def _row(key: Key, norm: Norm) -> dict[str, Any]:
    fields = {name: np.asarray(value).tolist() for name, value in norm._asdict().items()}
    return {"name": key[0], "measure": key[1], **fields}


def reference_bytes(references: Iterable[Reference]) -> bytes:
    """One line a norm."""
    protocols = [
        {
            **each.acquisition._asdict(),
            "controls": each.controls,
            "norms": [_row(*norm) for norm in each.norms.items()],
        }
        for each in references
    ]
    text = json.dumps({"kind": _KIND, "format": _FORMAT, "protocols": protocols}, allow_nan=False)
    return (text.replace(' {"name"', '{"name"').replace('{"name"', '\n{"name"') + "\n").encode()


def _norm(row: dict[str, Any]) -> Norm:
    shapes = {
        "weights": terms(People(0, 0, 0)).shape,
        "sd": (),
        "covariance": (LOCAL_TERMS,) * 2,
        "freedom": (),
    }
    weights, sd, covariance, freedom = (np.array(row[name], float).reshape(to) for name, to in shapes.items())
    is_finite = all(np.isfinite(each).all() for each in (weights, sd, covariance, freedom))
    if not (is_finite and sd > 0 and freedom > 0 and np.linalg.eigvalsh(covariance)[0] > -1e-9):
        raise ValueError
    (low, high), thickest = map(float, row["ages"]), row["thickest_mm"] and float(row["thickest_mm"])
    return Norm(
        weights,
        sd,
        covariance,
        freedom,
        bool(row["is_log"]),
        (low, high),
        thickest,
        bool(row["is_prior_only"]),
    )


def _reference(found: dict[str, Any]) -> Reference:
    acquisition = Acquisition(
        str(found["contrast"]),
        tuple(map(float, found["voxel"])),
        bool(found["has_skull"]),
        str(found["networks"]),
        str(found["scanner"]),
        bool(found["is_enhanced"]),
    )
    rows = {(str(row["name"]), str(row["measure"])): _norm(row) for row in found["norms"]}
    return Reference(rows, acquisition, int(found["controls"]))


def read_references(path: str | os.PathLike[str]) -> list[Reference]:
    """One for each protocol."""
    file = Path(path).expanduser()
    content, advice = (
        read_json(file),
        "give the group_reference.json that softvox bids group --controls writes",
    )
    if content.get("kind") != _KIND:
        fault = "is not one" if file.exists() else "does not exist"
    elif content.get("format") != _FORMAT:
        fault, advice = "is of a later format", "upgrade softvox"
    else:
        try:
            first, *others = map(_reference, content["protocols"])
            return [first, *others]
        except (LookupError, TypeError, ValueError, OverflowError):
            fault = "is damaged"
    problem = ("expected a study's norms for ", Option("reference"), f", but {path} {fault}")
    raise InputError(problem, advice, parameter="reference")


@cache
def bundled_reference() -> Reference:
    return read_references(BUNDLED)[0]
