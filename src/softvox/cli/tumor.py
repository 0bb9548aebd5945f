from pathlib import Path
from typing import Annotated

import typer

from softvox.cli.options import Force, KeepFailed, Label, Threads
from softvox.cli.verdict import show_verdict
from softvox.precompile import segmenting

app = typer.Typer()


@app.command()
def tumor(
    flair: Annotated[Path, typer.Argument(help="A FLAIR scan: a file, or a DICOM folder or zip.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")],
    t2: Annotated[Path | None, typer.Option(help="A T2 of the same head, on any grid.")] = None,
    mask: Annotated[Path | None, typer.Option(help="A brain mask for the FLAIR. Found if not given.")] = None,
    method: Annotated[str, typer.Option(help="dmga, fcm, mpga or pso.")] = "dmga",
    series: Annotated[
        str | None, typer.Option(help="The FLAIR's DICOM series, such as 5, or 5.2 for its second echo.")
    ] = None,
    t2_series: Annotated[str | None, typer.Option(help="The T2's DICOM series.")] = None,
    label: Label = None,
    threads: Threads = None,
    keep_failed: KeepFailed = False,
    force: Force = False,
) -> None:
    """Outline and measure a brain tumor. For research, not for diagnosis."""
    from softvox.api.tumor import segment_tumor

    with segmenting(threads):
        result = segment_tumor(
            flair,
            t2,
            mask=mask,
            series=series,
            t2_series=t2_series,
            method=method.lower(),
            label=label,
            keep_failed=True,
            check_output=None if force else output,
        )
        paths = result.save_unless_failed(output, keep_failed=keep_failed, force=force)
    if result.found:
        print(f"Tumor {result.volumes['tumor']:.1f} mL")
    else:
        print("No tumor found; the mask is empty. This does not rule one out.")
    if result.tumor.shows_only_lesions:
        print(
            f"It saw {result.lesion_ml:.1f} mL of white-matter lesions; "
            "`softvox segment T1 --flair FLAIR` maps them."
        )
    show_verdict(result.verdict, result.reasons)
    print("Report:", typer.format_filename(paths["report.html"]))
