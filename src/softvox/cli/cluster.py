"""`softvox cluster`."""

import sys
from pathlib import Path
from typing import Any

import click

from softvox.cli import options
from softvox.cli.options import PATH
from softvox.errors import InputError
from softvox.precompile import compiling_ahead


class _ListsOfColumns(click.Command):
    """Reads `--ignore A B` as `--ignore A --ignore B`, and `--columns` likewise."""

    allow_extra_args = True  # so that they get a message of ours

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        option = ""
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in ("--columns", "--ignore") and spelled[-1] != option:
                spelled.append(option)
            spelled.append(argument)
        try:
            # A context keeps the values of a parse that failed, so the trial has its own.
            super().parse_args(click.Context(self, ctx.parent, ctx.info_name), spelled.copy())
        except click.BadParameter:  # the table may have come last, as in --ignore A table.csv
            return super().parse_args(ctx, args)
        return super().parse_args(ctx, spelled)


@click.command(cls=_ListsOfColumns)
@click.argument("table", type=PATH)
@click.option("-k", metavar="N|auto", required=True, help="How many clusters to find.")
@click.option(
    "-o",
    "--output",
    type=PATH,
    required=True,
    help="The .csv or .tsv to write. The centers and a plot go beside it.",
)
@click.option(
    "--method",
    default="dmga",
    help="dmga, fcm, kmeans or fbacn; for data with outliers, noise, pcm, lp or epsilon.",
)
@click.option(
    "--columns",
    multiple=True,
    metavar="COLUMN ...",
    help="The columns to use. By default, all that are measurements.",
)
@click.option(
    "--ignore", multiple=True, metavar="COLUMN ...", help="Columns to carry through without using them."
)
@click.option("--as-is", is_flag=True, help="Take every number at face value, even -999 or a 0/1 code.")
@click.option("--seed", default=0, help="The same seed gives the same result.")
@click.option(
    "--fuzzifier", type=float, help="Above 1; higher is fuzzier. By default 2, lowered if centers coincide."
)
@click.option("--scale", default="range", help="range (0 to 1), standard (unit variance) or none.")
@click.option("--decimal", help="The decimal mark, where the table leaves it open.")
@click.option("--header/--no-header", default=None, help="Whether a first row of numbers is column names.")
@click.option("--sheet", help="The workbook's sheet. By default, the largest.")
@click.option("--device", default="cpu", help="cpu or, for dmga, fcm and kmeans, cuda.")
@options.force
@click.pass_context
def cluster(
    context: click.Context,
    table: Path,
    k: str,
    output: Path,
    method: str,
    columns: tuple[str, ...],
    ignore: tuple[str, ...],
    as_is: bool,
    seed: int,
    fuzzifier: float | None,
    scale: str,
    decimal: str | None,
    header: bool | None,
    sheet: str | None,
    device: str,
    force: bool,
) -> None:
    """Cluster the rows of a table by its numeric columns.

    TABLE: A CSV, TSV or xlsx file with one row for each item.
    """
    from softvox.api.cluster import cluster_table

    if context.args:
        raise InputError(
            f"expected one table, but {context.args[0]!r} came too", "quote names that have spaces"
        )
    with compiling_ahead(None, "cluster"):
        result = cluster_table(
            table,
            int(k) if k.isdecimal() else k,
            method=method,
            columns=columns,
            ignore=ignore,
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
