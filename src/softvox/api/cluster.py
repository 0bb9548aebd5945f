"""Clustering the rows of a table."""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from softvox import cluster
from softvox.cluster.device import check_device
from softvox.errors import InputError
from softvox.io.atomic import check_outputs, write_files
from softvox.io.delimited import delimited_bytes
from softvox.io.table.features import Features, check_header, select_features
from softvox.io.table.read import read_table

METHODS = {
    "dmga": "DMGAFuzzyCMeans",
    "fcm": "FuzzyCMeans",
    "kmeans": "KMeans",
    "fbacn": "FBACN",
    "pcm": "PossibilisticCMeans",
    "noise": "NoiseCMeans",
    "lp": "LpCMeans",
    "epsilon": "EpsilonInsensitiveCMeans",
}
CUDA_METHODS = ("dmga", "fcm", "kmeans")
MAX_CLUSTERS = 1000
_FUZZIFIERS = (2.0, 1.5, 1.25, 1.1)


@dataclass(frozen=True)
class TableClusters:
    """Clusters run from the largest to the smallest. `labels` and `memberships` cover the `complete` rows.

    Labels count from 0 here, with −1 for noise, and from 1 in the files. `centers` are in the table's units.
    """

    source: Path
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

    def save(self, output: str | Path) -> list[Path]:
        """Write the table with its new columns and, beside it, the centers and a plot."""
        from softvox.report.cluster_plot import plot_clusters

        paths = output_paths(Path(output), self.source)
        delimiter = "\t" if paths[0].suffix.lower() == ".tsv" else ","
        names, columns = self.features.names, self.features.table.columns
        added = ["cluster", *(f"membership_{i + 1}" for i in range(len(self.centers)))]
        centers = (
            [i + 1, size, *(f"{value:.10g}" for value in center)]
            for i, (size, center) in enumerate(zip(self.sizes, self.centers, strict=True))
        )
        values, certainty = self.features.values[self.complete], self.memberships.max(axis=1)
        contents = [
            delimited_bytes([*columns, *_unused_names(added, columns)], self._rows(), delimiter),
            delimited_bytes([*_unused_names(["cluster", "rows"], names), *names], centers, delimiter),
            plot_clusters(self.source.name, names, values, self.centers, self.units, self.labels, certainty),
        ]
        write_files(dict(zip(paths, contents, strict=True)), [self.source])
        return paths

    def _rows(self) -> Iterator[list[Any]]:
        assigned = zip(self.labels.tolist(), self.memberships.round(6), strict=True)
        for row, complete in zip(self.features.table.rows, self.complete, strict=True):
            if complete:
                label, memberships = next(assigned)
                yield [*row, label + 1 or "noise", *memberships.tolist()]
            else:
                yield row + [""] * (1 + len(self.centers))


def output_paths(output: Path, source: Path) -> list[Path]:
    """The table, the centers and the plot, checked to be safe to write."""
    if output.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"expected an output that ends in .csv or .tsv, got {output}")
    paths = [output, output.with_stem(f"{output.stem}_centers"), output.with_name(f"{output.stem}_plot.png")]
    check_outputs(paths, [source])
    return paths


def cluster_table(
    path: str | Path,
    k: int | str,
    *,
    method: str = "dmga",
    ignore: Collection[str] = (),
    seed: int = 0,
    m: float | None = None,
    scale: str = "range",
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    device: str = "cpu",
) -> TableClusters:
    """Cluster a CSV, TSV or workbook by its numeric columns into `k` clusters, or as many as "auto" finds.

    Unless given, the fuzzifier `m` is 2, lowered if centers coincide. The options are `softvox cluster`'s.
    """
    _check_options(k, method, seed, m, scale, decimal)
    if device == "cuda" and method not in CUDA_METHODS:
        raise InputError(
            f"{method} runs only on the CPU; with --device cuda, choose one of {', '.join(CUDA_METHODS)}"
        )
    check_device(device)
    table = read_table(path, header=header is not False, sheet=sheet)
    if header is None:
        check_header(table)
    features = select_features(table, [ignore] if isinstance(ignore, str) else ignore, decimal)
    complete = ~np.isnan(features.values).any(axis=1)
    values = features.values[complete]
    _check_rows(features, values, k)
    offset, units = values.min(axis=0), np.ones(values.shape[1])
    if scale != "none":
        spread = np.ptp(values, axis=0) if scale == "range" else values.std(axis=0)
        units = np.where(spread > 0, spread, 1)
    scaled = (values - offset) / units
    model, notes = _fit(scaled, k, method, seed, m, device)
    centers, labels = model.cluster_centers_ * units + offset, model.labels_
    memberships = np.eye(len(centers))[labels] if method == "kmeans" else model.predict_proba(scaled)
    # Numbered by size and then by first row, so that the numbers do not depend on the seed.
    members = [labels == label for label in range(len(centers))]
    order = np.lexsort([[rows.argmax() for rows in members], [-rows.sum() for rows in members]])
    labels = np.where(labels < 0, -1, np.argsort(order)[labels])
    notes = features.table.notes + notes
    return TableClusters(
        Path(path), features, complete, units, centers[order], labels, memberships[:, order], model, notes
    )


def _check_options(
    k: int | str, method: str, seed: int, m: float | None, scale: str, decimal: str | None
) -> None:
    if k != "auto" and (isinstance(k, str) or not 2 <= k <= MAX_CLUSTERS):
        raise InputError(f"expected -k to be auto or a whole number from 2 to {MAX_CLUSTERS}, got {k}")
    for name, value, allowed in [
        ("method", method, list(METHODS)),
        ("scale", scale, ["range", "standard", "none"]),
        ("decimal", decimal or ".", [".", ","]),
    ]:
        if value not in allowed:
            raise InputError(f"expected --{name} to be one of {', '.join(map(repr, allowed))}, got {value!r}")
    if seed < 0:
        raise InputError(f"expected a seed of 0 or more, got {seed}")
    if m is not None and method == "kmeans":
        raise InputError("kmeans has no fuzzifier; leave out --fuzzifier or choose a fuzzy method")


def _check_rows(features: Features, values: np.ndarray, k: int | str) -> None:
    needed, distinct = 3 if isinstance(k, str) else k, set()
    for row in values:
        distinct.add(row.tobytes())
        if len(distinct) >= needed:
            break
    else:
        advice = "ask for fewer clusters"
        if len(values) < len(features.values):
            advice += f", or --ignore the column with the most gaps, {features.gappiest!r}"
        raise InputError(
            f"expected {needed} or more different rows without gaps, got {len(distinct)}; {advice}"
        )
    if np.abs(values).max() > 1e100:
        column = features.names[np.abs(values).max(axis=0).argmax()]
        raise InputError(
            f"expected numbers below 1e100, but column {column!r} has larger ones; empty those cells"
        )


def _fit(
    X: np.ndarray, k: int | str, method: str, seed: int, m: float | None, device: str
) -> tuple[Any, list[str]]:
    """The fitted estimator, and what the user should know about the fit."""
    estimator = getattr(cluster, METHODS[method])(random_state=seed)
    if method in CUDA_METHODS:
        estimator.set_params(device=device)
    if method in ("fcm", "kmeans"):
        estimator.set_params(n_init=10)
    attempts: list[dict[str, float]] = [{}]
    if method != "kmeans":
        attempts = [{"m": value} for value in (_FUZZIFIERS if m is None else [m])]
    for parameters in attempts:
        estimator.set_params(max_iter=1000, **parameters)
        with warnings.catch_warnings(record=True, action="always") as caught:
            if k == "auto":
                choice = cluster.choose_k(X, estimator=estimator)
                model, notes = choice.model, [_explain_choice(choice)]
            else:
                model, notes = estimator.set_params(n_clusters=k).fit(X), []
        if not any(warning.category is cluster.CoincidentCentersWarning for warning in caught):
            break
    if parameters != attempts[0]:
        notes.append(f"lowered the fuzzifier to {model.m:g}, because centers coincided at 2")
    return model, notes + list(dict.fromkeys(str(warning.message) for warning in caught))


def _explain_choice(choice: Any) -> str:
    tried = f"{min(choice.scores)} to {max(choice.scores)}"
    return f"chose {choice.k} clusters out of {tried}, by a fuzzy silhouette of {choice.scores[choice.k]:.2f}"


def _unused_names(wanted: list[str], taken: Collection[str]) -> list[str]:
    """The names, all with the same suffix if any of them is taken."""
    options = ([f"{name}.{i}" if i > 1 else name for name in wanted] for i in count(1))
    return next(names for names in options if set(names).isdisjoint(taken))
