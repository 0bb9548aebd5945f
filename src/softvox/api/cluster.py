"""Clustering the rows of a table."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count
from operator import add
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from softvox.api.result import Result
from softvox.cluster.device import check_device
from softvox.cluster.untuned import FUZZIFIERS, code_weights, feature_units, fit_distinct, number_by_size
from softvox.errors import InputError, Option, Wording
from softvox.io.atomic import Content
from softvox.io.delimited import delimited_bytes, six_decimals
from softvox.io.outputs import Outputs, file_fingerprint
from softvox.io.table.features import Features, check_header, select_features
from softvox.io.table.read import check_table_file, read_table
from softvox.report.cluster_plot import plot_clusters

METHODS = {
    "dmga": "softvox.cluster.dmga:DMGAMethod",
    "fcm": "softvox.cluster.fcm:FuzzyMethod",
    "kmeans": "softvox.cluster.kmeans:KMeansMethod",
    "fbacn": "softvox.cluster.fbacn:FBACNMethod",
    "pcm": "softvox.cluster.robust.possibilistic:PossibilisticMethod",
    "noise": "softvox.cluster.robust.noise:NoiseMethod",
    "lp": "softvox.cluster.robust.lp:LpMethod",
    "epsilon": "softvox.cluster.robust.epsilon_insensitive:EpsilonInsensitiveMethod",
}
CUDA_METHODS = ("dmga", "fcm", "kmeans")
MAX_CLUSTERS = 1000
_BLOCK_ROWS = 2000


@dataclass(frozen=True, eq=False)
class TableClusters(Result):
    """Clusters run from the largest to the smallest. `labels` and `memberships` cover the `complete` rows.

    Labels count from 0 here, with −1 for noise, and from 1 in the files. `centers` are in the table's units.
    """

    features: Features
    complete: np.ndarray
    units: np.ndarray
    centers: np.ndarray
    labels: np.ndarray
    memberships: np.ndarray
    model: Any
    notes: list[str]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels[self.labels >= 0], minlength=len(self.centers))

    def path(self, output: Path, ending: str) -> Path:
        return _output_paths(output)[ending]

    def contents(self, output: Path) -> dict[str, Content]:
        """The table with its new columns and, beside it, the centers and a plot."""
        delimiter = "\t" if output.suffix.lower() == ".tsv" else ","
        names, columns = self.features.names, self.features.table.columns
        added = ["cluster", *(f"membership_{i + 1}" for i in range(len(self.centers)))]
        centers = (
            [i + 1, size, *(f"{value:.10g}" for value in center)]
            for i, (size, center) in enumerate(zip(self.sizes, self.centers, strict=True))
        )
        values, certainty = self.features.values[self.complete], self.memberships.max(axis=1)
        title = self.inputs[0].name + (": no clusters" if len(self.centers) == 1 else "")
        return {
            "table": delimited_bytes([*columns, *_unused_names(added, columns)], self._rows(), delimiter),
            "centers": delimited_bytes(
                [*_unused_names(["cluster", "rows"], names), *names], centers, delimiter
            ),
            "plot": plot_clusters(title, names, values, self.centers, self.units, self.labels, certainty),
        }

    def _rows(self) -> Iterator[tuple[str, ...]]:
        names = np.array([*map(str, range(1, len(self.centers) + 1)), "noise"], object)
        rows, done = self.features.table.rows, 0
        for first in range(0, len(rows), _BLOCK_ROWS):
            complete = self.complete[first : first + _BLOCK_ROWS]
            own = slice(done, done := done + int(complete.sum()))
            added = np.full((1 + len(self.centers), len(complete)), "", object)
            added[0, complete] = names[self.labels[own]]
            added[1:, complete] = six_decimals(self.memberships[own].T)
            yield from map(add, rows[first : first + _BLOCK_ROWS], zip(*added.tolist(), strict=True))


def _output_paths(output: Path) -> dict[str, Path]:
    if output.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"expected an output that ends in .csv or .tsv, got {output}", parameter="output")
    return {
        "table": output,
        "centers": output.with_stem(f"{output.stem}_centers"),
        "plot": output.with_name(f"{output.stem}_plot.png"),
    }


def cluster_table(
    path: str | Path,
    k: int | str,
    *,
    method: str = "dmga",
    columns: Collection[str] = (),
    ignore: Collection[str] = (),
    as_is: bool = False,
    seed: int = 0,
    m: float | None = None,
    scale: str = "range",
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    device: str = "cpu",
    check_output: str | Path | None = None,
) -> TableClusters:
    """Cluster a CSV, TSV or workbook by its numeric columns.

    Parameters
    ----------
    path : the table.
    k : the number of clusters, or "auto", which gives one cluster of all rows if there are none.
    m : the fuzzifier. Unless given it is 2, lowered if centers coincide.
    method, columns, ignore, as_is, seed, scale, decimal, header, sheet, device : as in `softvox cluster`.
    check_output : where the result will be saved, to refuse before the work what `save` would refuse.

    Examples
    --------
    >>> cluster_table("patients.xlsx", 3).save("groups.csv")["plot"].name
    'groups_plot.png'
    """
    _check_options(k, method, seed, m, scale, decimal)
    if device == "cuda" and method not in CUDA_METHODS:
        raise InputError(
            f"{method} runs only on the CPU",
            ("with ", Option("device", "cuda"), f", choose one of {', '.join(CUDA_METHODS)}"),
            parameter="method",
        )
    check_device(device)
    path = Path(path).expanduser()
    check_table_file(path)
    source = file_fingerprint(path)
    if check_output is not None:
        Outputs(list(_output_paths(Path(check_output).expanduser()).values()), source, [path]).check()
    table = read_table(path, header=header is not False, sheet=sheet)
    if header is None:
        check_header(table)
    features = select_features(table, _as_names(ignore), decimal, columns=_as_names(columns), as_is=as_is)
    complete = ~np.isnan(features.values).any(axis=1)
    values = features.values[complete]
    _check_rows(features, values, k)
    offset, units = values.min(axis=0), feature_units(values, scale)
    weights = np.ones_like(units) if as_is or scale == "none" else code_weights((values - offset) / units)
    units = units / weights
    scaled = (values - offset) / units
    model, notes = _fit(scaled, k, method, seed, m, device)
    centers, labels = model.cluster_centers_ * units + offset, model.labels_
    memberships = np.eye(len(centers))[labels] if method == "kmeans" else model.predict_proba(scaled)
    order, labels = number_by_size(labels, len(centers))
    if codes := [repr(name) for name, weight in zip(features.names, weights, strict=True) if weight < 1]:
        notes.insert(0, f"gave less weight to {', '.join(codes)}, whose few values would decide the clusters")
    notes = features.table.notes + notes
    return TableClusters(
        features,
        complete,
        units,
        centers[order],
        labels,
        memberships[:, order],
        model,
        notes,
        inputs=(path,),
        source=source,
    )


def _as_names(names: Collection[str]) -> Collection[str]:
    return [names] if isinstance(names, str) else names


def _check_options(
    k: int | str, method: str, seed: int, m: float | None, scale: str, decimal: str | None
) -> None:
    if k != "auto" and (isinstance(k, str) or not 2 <= k <= MAX_CLUSTERS):
        raise InputError(
            ("expected ", Option("k"), f" to be auto or a whole number from 2 to {MAX_CLUSTERS}, got {k}"),
            parameter="k",
        )
    for name, value, allowed in [
        ("method", method, list(METHODS)),
        ("scale", scale, ["range", "standard", "none"]),
        ("decimal", decimal or ".", [".", ","]),
    ]:
        if value not in allowed:
            raise InputError(
                ("expected ", Option(name), f" to be one of {', '.join(map(repr, allowed))}, got {value!r}"),
                parameter=name,
            )
    if seed < 0:
        raise InputError(f"expected a seed of 0 or more, got {seed}", parameter="seed")
    if m is not None and method == "kmeans":
        raise InputError(
            "kmeans has no fuzzifier", ("leave out ", Option("m"), " or choose a fuzzy method"), parameter="m"
        )


def _check_rows(features: Features, values: np.ndarray, k: int | str) -> None:
    needed, distinct = 3 if isinstance(k, str) else k, set()
    for row in values:
        distinct.add(row.tobytes())
        if len(distinct) >= needed:
            break
    else:
        advice: Wording = "ask for fewer clusters"
        if len(values) < len(features.values):
            advice = (
                f"{advice}, or leave out the column with the most gaps, {features.gappiest!r}, with ",
                Option("ignore"),
            )
        raise InputError(
            f"expected {needed} or more different rows without gaps, got {len(distinct)}",
            advice,
            parameter="k",
        )
    if np.abs(values).max() > 1e100:
        column = features.names[np.abs(values).max(axis=0).argmax()]
        raise InputError(
            f"expected numbers below 1e100, but column {column!r} has larger ones", "empty those cells"
        )


def _fit(
    X: np.ndarray, k: int | str, method: str, seed: int, m: float | None, device: str
) -> tuple[Any, list[str]]:
    """The fitted method, and what the user should know about the fit."""
    options: dict[str, Any] = {"device": device} if method in CUDA_METHODS else {}
    options |= {"n_init": 10} if method in ("fcm", "kmeans") else {}
    unfitted = resolve_name(METHODS[method])(random_state=seed, max_iter=1000, **options)
    model, scores, is_lowered, warnings = fit_distinct(unfitted, X, k, m)
    notes = []
    if model.n_clusters == 1:
        notes.append(
            f"found no clusters: splitting the rows into {min(scores)} to {max(scores)} groups "
            "does no better than it does on structureless data"
        )
    elif scores:
        notes.append(
            f"chose {model.n_clusters} clusters out of {min(scores)} to {max(scores)}, "
            f"by a fuzzy silhouette of {scores[model.n_clusters]:.2f}"
        )
    if is_lowered:
        notes.append(f"lowered the fuzzifier to {model.m:g}, because centers coincided at {FUZZIFIERS[0]:g}")
    return model, notes + warnings


def _unused_names(wanted: list[str], taken: Collection[str]) -> list[str]:
    """The names, all with the same suffix if any of them is taken."""
    options = ([f"{name}.{i}" if i > 1 else name for name in wanted] for i in count(1))
    return next(names for names in options if set(names).isdisjoint(taken))
