"""`softvox cluster`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from softvox.errors import InputError

app = typer.Typer()


@app.command(context_settings={"allow_extra_args": True})  # the columns after the first in --ignore A B C
def cluster(
    context: typer.Context,
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file with one row for each item.")],
    k: Annotated[str, typer.Option("-k", metavar="N|auto", help="How many clusters to find.")],
    output: Annotated[
        Path,
        typer.Option(
            "-o", "--output", help="The .csv or .tsv to write. The centers and a plot go beside it."
        ),
    ],
    method: Annotated[
        str,
        typer.Option(help="dmga, fcm, kmeans or fbacn; for data with outliers, noise, pcm, lp or epsilon."),
    ] = "dmga",
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN ...", help="Columns to carry through without using them."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same result.")] = 0,
    fuzzifier: Annotated[
        float | None,
        typer.Option(help="Above 1; higher is fuzzier. By default 2, lowered if centers coincide."),
    ] = None,
    scale: Annotated[str, typer.Option(help="range (0 to 1), standard (unit variance) or none.")] = "range",
    decimal: Annotated[
        str | None, typer.Option(help="The decimal mark, where the table leaves it open.")
    ] = None,
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Whether a first row of numbers is column names."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet. By default, the largest.")] = None,
    device: Annotated[str, typer.Option(help="cpu or, for dmga, fcm and kmeans, cuda.")] = "cpu",
) -> None:
    """Cluster the rows of a table by its numeric columns."""
    from softvox.api.cluster import cluster_table, output_paths

    if context.args and not ignore:
        raise InputError(
            f"expected one table, but {context.args[0]!r} came too", "quote names that have spaces"
        )
    output_paths(output, table)
    result = cluster_table(
        table,
        int(k) if k.isdecimal() else k,
        method=method,
        ignore=[*(ignore or []), *context.args],
        seed=seed,
        m=fuzzifier,
        scale=scale,
        decimal=decimal,
        header=header,
        sheet=sheet,
        device=device,
    )
    paths = result.save(output)
    for note in result.notes:
        print(f"softvox: {note}", file=sys.stderr)
    _print_summary(result, method)
    print("Wrote", ", ".join(map(str, paths.values())))


def _print_summary(result: Any, method: str) -> None:
    features, unassigned, noise = result.features, (~result.complete).sum(), (result.labels < 0).sum()
    print("Columns used:", _printable(", ".join(features.names)))
    if features.carried:
        print("Carried through:", _printable(", ".join(f"{name} ({why})" for name, why in features.carried)))
    print(f"Clustered {len(result.labels)} rows into {len(result.centers)} clusters with {method}")
    print("Cluster sizes:", ", ".join(map(str, result.sizes)) + (f"; noise: {noise}" if noise else ""))
    if unassigned:
        rows, worst = "row" if unassigned == 1 else "rows", _printable(features.gappiest)
        print(f"Kept {unassigned} {rows} with gaps unassigned; {worst} has the most gaps")


def _printable(text: str) -> str:
    """A header can hold line breaks, or escape codes that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
