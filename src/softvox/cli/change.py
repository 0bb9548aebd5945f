import math
from dataclasses import replace
from pathlib import Path

import click

from softvox.cli import options
from softvox.cli.options import PATH
from softvox.cli.verdict import show_reasons, show_verdict
from softvox.precompile import compiling_ahead


@click.command()
@click.argument("earlier", type=PATH)
@click.argument("later", type=PATH)
@options.output_folder
@click.option(
    "--flair",
    type=PATH,
    nargs=2,
    metavar="EARLIER LATER",
    help="The two visits' FLAIRs, for new and enlarged lesions.",
)
@click.option(
    "--mask",
    type=PATH,
    nargs=2,
    metavar="EARLIER LATER",
    help="Two brain masks, to use instead of finding the brain.",
)
@click.option("--series", nargs=2, metavar="EARLIER LATER", help="The two DICOM series.")
@click.option("--flair-series", nargs=2, metavar="EARLIER LATER", help="The FLAIRs' DICOM series.")
@options.label
@options.threads
@options.keep_failed
@options.force
def change(
    earlier: Path,
    later: Path,
    output: Path,
    flair: tuple[Path, Path] | None,
    mask: tuple[Path, Path] | None,
    series: tuple[str, str] | None,
    flair_series: tuple[str, str] | None,
    label: str | None,
    threads: int | None,
    keep_failed: bool,
    force: bool,
) -> None:
    """Measure atrophy, and new lesions, between two visits.

    EARLIER: The first visit's scan, in any format that segment reads.

    LATER: A later scan of the same person, by the same protocol.
    """
    from softvox.api.change import measure_change

    with compiling_ahead(threads, "segment", "change"):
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
            percent = f"{result.percent[name]:+z.2f} ± {result.uncertainty[name]:.2f}%"
            print(f"{name:<12}{percent:>16}  ({before:.2f} to {after:.2f} mL)")
    if result.lesions:
        counts = ", ".join(f"{count} {kind}" for kind, count in result.lesions.counts.items())
        print(f"Lesions: {counts}; their verdict: {result.lesion_verdict}", flush=True)
        show_reasons(result.lesion_reasons)
    if "fail" in (result.verdict, result.lesion_verdict) and not keep_failed:
        raise result.failure(paths["report.html"])
    show_verdict(result.verdict, result.reasons)
    print("Report:", click.format_filename(paths["report.html"]))
