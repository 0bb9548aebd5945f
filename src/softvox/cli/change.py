import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from softvox.cli.options import Force, KeepFailed, Label, Threads
from softvox.cli.verdict import show_reasons, show_verdict
from softvox.precompile import segmenting

app = typer.Typer()


@app.command()
def change(
    earlier: Annotated[
        Path, typer.Argument(help="The first visit's scan, in any format that segment reads.")
    ],
    later: Annotated[Path, typer.Argument(help="A later scan of the same person, by the same protocol.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")],
    flair: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="EARLIER LATER", help="The two visits' FLAIRs, for new and enlarged lesions."),
    ] = None,
    mask: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="EARLIER LATER", help="Two brain masks, to use instead of finding the brain."),
    ] = None,
    series: Annotated[
        tuple[str, str] | None, typer.Option(metavar="EARLIER LATER", help="The two DICOM series.")
    ] = None,
    flair_series: Annotated[
        tuple[str, str] | None, typer.Option(metavar="EARLIER LATER", help="The FLAIRs' DICOM series.")
    ] = None,
    label: Label = None,
    threads: Threads = None,
    keep_failed: KeepFailed = False,
    force: Force = False,
) -> None:
    """Measure atrophy, and new lesions, between two visits."""
    from softvox.api.change import measure_change

    with segmenting(threads):
        result = measure_change(
            earlier,
            later,
            flair=flair,
            mask=mask,
            series=series,
            flair_series=flair_series,
            label=label,
            keep_failed=True,
        )
        result = replace(result, keep_failed=keep_failed)
        paths = result.save_unless_failed(output, keep_failed=keep_failed, force=force)
    for name, (before, after) in result.volumes.items():
        if not math.isnan(before):
            percent = f"{result.percent[name]:+.2f} ± {result.uncertainty[name]:.2f}%"
            print(f"{name:<12}{percent:>16}  ({before:.2f} to {after:.2f} mL)")
    if result.lesions:
        counts = ", ".join(f"{count} {kind}" for kind, count in result.lesions.counts.items())
        print(f"Lesions: {counts}; their verdict: {result.lesion_verdict}", flush=True)
        show_reasons(result.lesion_reasons)
    if "fail" in (result.verdict, result.lesion_verdict) and not keep_failed:
        raise result.failure(paths["report.html"])
    show_verdict(result.verdict, result.reasons)
    print("Report:", typer.format_filename(paths["report.html"]))
