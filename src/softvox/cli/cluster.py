"""`softvox cluster`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from softvox.cli.options import Force
from softvox.errors import InputError

app = typer.Typer()


class _ListsOfColumns(TyperCommand):
    """Reads `--ignore A B` as `--ignore A --ignore B`, and `--columns` likewise."""

    allow_extra_args = True  # so that they get a message of ours

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled: list[str] = []
        option = ""
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in ("--columns", "--ignore") and spelled[-1] != option:
                spelled.append(option)
            spelled.append(argument)
        try:
            return super().parse_args(ctx, spelled)
        except typer.BadParameter:  # the table may have come last, as in --ignore A table.csv
            return super().parse_args(ctx, args)


@app.command(cls=_ListsOfColumns)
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
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN ...", help="The columns to use. By default, all that are measurements."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN ...", help="Columns to carry through without using them."),
    ] = None,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="Take every number at face value, even -999 or a 0/1 code.")
    ] = False,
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
    force: Force = False,
) -> None:
    """Cluster the rows of a table by its numeric columns."""
    from softvox.api.cluster import cluster_table

    if context.args:
        raise InputError(
            f"expected one table, but {context.args[0]!r} came too", "quote names that have spaces"
        )
    result = cluster_table(
        table,
        int(k) if k.isdecimal() else k,
        method=method,
        columns=columns or (),
        ignore=ignore or (),
        as_is=as_is,
        seed=seed,
        m=fuzzifier,
        scale=scale,
        decimal=decimal,
        header=header,
        sheet=sheet,
        device=device,
        check_output=None if force else output,
    )
    paths = result.save(output, force=force)
    for note in result.notes:
        print(f"softvox: {_printable(note)}", file=sys.stderr)
    _print_summary(result, method)
    print("Wrote", ", ".join(map(str, paths.values())))


def _print_summary(result: Any, method: str) -> None:
    features, noise = result.features, (result.labels < 0).sum()
    unassigned = (~result.complete).sum() - len(features.summaries)
    print("Columns used:", _printable(", ".join(features.names)))
    if features.carried:
        print("Carried through:", _printable(", ".join(f"{name} ({why})" for name, why in features.carried)))
    if len(result.centers) == 1:
        print(f"There are no clusters among the {len(result.labels)} rows, so they are kept as one group")
    else:
        print(f"Clustered {len(result.labels)} rows into {len(result.centers)} clusters with {method}")
        print("Cluster sizes:", ", ".join(map(str, result.sizes)) + (f"; noise: {noise}" if noise else ""))
    if unassigned:
        rows, worst = "row" if unassigned == 1 else "rows", _printable(features.gappiest)
        print(f"Kept {unassigned} {rows} with gaps unassigned; {worst} has the most gaps")


def _printable(text: str) -> str:
    """A header can hold line breaks, escape codes that a terminal would obey, or letters that it lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)
