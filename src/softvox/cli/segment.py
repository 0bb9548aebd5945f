import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from softvox.cli.options import Atlas, Cortex, Force, KeepFailed, Label, Template, Threads
from softvox.cli.verdict import show_centiles, show_reasons, show_thickness, show_verdict
from softvox.errors import InputError, Option
from softvox.precompile import segmenting

app = typer.Typer()


def _segment_many(scans: list[Path], output: Path, own: dict[str, object], **options: Any) -> None:
    from softvox.api.tissue_many import segment_many

    if given := next((name for name, value in own.items() if value is not None), None):
        raise InputError(
            ("expected one scan with ", Option(given), f", but got {len(scans)}"),
            "run each by itself, or use softvox bids",
            parameter=given,
        )
    failed = 0
    for number, each in enumerate(segment_many(scans, output.expanduser(), **options), 1):
        start = f"[{number}/{len(scans)}] {typer.format_filename(each.scan)}:"
        if each.report:
            print(start, f"{each.verdict}; see {typer.format_filename(each.report)}", flush=True)
            show_reasons(each.reasons)
        else:
            failed += 1
            print("Failed:", start, " ".join(each.cause.split()), file=sys.stderr)
    print(f"{len(scans) - failed} segmented, {failed} failed")
    if failed:
        raise typer.Exit(2)


@app.command()
def segment(
    scans: Annotated[
        list[Path],
        typer.Argument(help="NIfTI, MGZ, MINC or .svx scans, a folder of them, or DICOM folders or zips."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")],
    flair: Annotated[
        Path | None, typer.Option(help="A FLAIR of the same head, to draw white-matter lesions.")
    ] = None,
    mask: Annotated[
        Path | None, typer.Option(help="A brain mask to use instead of finding the brain.")
    ] = None,
    exclude: Annotated[
        Path | None, typer.Option(help="A lesion mask to leave out of every fit and volume.")
    ] = None,
    contrast: Annotated[
        str | None, typer.Option(help="t1, t2, pd or flair. Recognized if not given.")
    ] = None,
    series: Annotated[
        str | None, typer.Option(help="The DICOM series, such as 5, or 5.2 for its second echo.")
    ] = None,
    flair_series: Annotated[str | None, typer.Option(help="The FLAIR's DICOM series.")] = None,
    template: Template = False,
    cortex: Cortex = False,
    atlas: Atlas = None,
    age: Annotated[
        str | None, typer.Option(metavar="YEARS", help="Also give each region's centile for this age.")
    ] = None,
    sex: Annotated[str | None, typer.Option(help="f or m, for the centiles.")] = None,
    reference: Annotated[
        Path | None, typer.Option(help="A study's group_reference.json, in place of the bundled norms.")
    ] = None,
    label: Label = None,
    threads: Threads = None,
    keep_failed: KeepFailed = False,
    force: Force = False,
) -> None:
    """Map and measure gray matter, white matter, CSF, regions and lesions."""
    from softvox.api.tissue import segment_tissue
    from softvox.api.tissue_many import list_scans

    own: dict[str, Any] = {"flair": flair, "mask": mask, "exclude": exclude, "flair_series": flair_series}
    own |= {"age": age, "sex": sex, "reference": reference, "label": label}
    shared: dict[str, Any] = {"contrast": contrast and contrast.lower(), "series": series}
    shared |= {"template": template, "cortex": cortex, "atlas": atlas}
    with segmenting(threads):
        if len(found := list_scans(scans)) > 1:
            return _segment_many(found, output, own, keep_failed=keep_failed, force=force, **shared)
        result = segment_tissue(
            found[0], **own, **shared, keep_failed=True, check_output=None if force else output
        )
        paths = result.save_unless_failed(output, keep_failed=keep_failed, force=force)
    for name, volume in result.volumes.items():
        notes = ", ".join(filter(None, ["partial" if result.is_partial else "", result.notes.get(name)]))
        print(f"{name:<6}{volume:8.1f} mL" + (f"  ({notes})" if notes else ""))
    if result.lesion_count is not None:
        places = (f"{count} {place}" for place, count in result.lesion_counts.items())
        print(f"Lesions: {result.lesion_count}; {', '.join(places)}")
    if result.cortex:
        show_thickness(result.cortex)
    if result.norms:
        show_centiles(result.norms, is_rough=reference is None)
    show_verdict(result.verdict, result.reasons)
    print("Report:", typer.format_filename(paths["report.html"]))
