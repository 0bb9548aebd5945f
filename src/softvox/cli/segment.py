from pathlib import Path
from typing import Annotated

import typer

from softvox.cli.options import Atlas, Cortex, Force, KeepFailed, Label, Template, Threads
from softvox.cli.verdict import show_centiles, show_thickness, show_verdict
from softvox.threads import thread_limit

app = typer.Typer()


@app.command()
def segment(
    scan: Annotated[Path, typer.Argument(help="A NIfTI, MGZ, MINC or .svx scan, or a DICOM folder or zip.")],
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

    with thread_limit(threads):
        result = segment_tissue(
            scan,
            flair=flair,
            mask=mask,
            exclude=exclude,
            contrast=contrast and contrast.lower(),
            series=series,
            flair_series=flair_series,
            template=template,
            cortex=cortex,
            atlas=atlas,
            age=age,
            sex=sex,
            reference=reference,
            label=label,
            keep_failed=True,
            check_output=None if force else output,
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
