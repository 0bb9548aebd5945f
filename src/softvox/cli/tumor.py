from pathlib import Path

import click

from softvox.cli import options
from softvox.cli.options import PATH
from softvox.cli.verdict import show_verdict
from softvox.precompile import compiling_ahead


@click.command()
@click.argument("flair", type=PATH)
@options.output_folder
@click.option("--t2", type=PATH, help="A T2 of the same head, on any grid.")
@click.option("--mask", type=PATH, help="A brain mask for the FLAIR. Found if not given.")
@click.option("--method", default="dmga", help="dmga, fcm, mpga or pso.")
@click.option("--series", help="The FLAIR's DICOM series, such as 5, or 5.2 for its second echo.")
@click.option("--t2-series", help="The T2's DICOM series.")
@options.label
@options.threads
@options.keep_failed
@options.force
def tumor(
    flair: Path,
    output: Path,
    t2: Path | None,
    mask: Path | None,
    method: str,
    series: str | None,
    t2_series: str | None,
    label: str | None,
    threads: int | None,
    keep_failed: bool,
    force: bool,
) -> None:
    """Outline and measure a brain tumor. For research, not for diagnosis.

    FLAIR: A FLAIR scan: a file, or a DICOM folder or zip.
    """
    from softvox.api.tumor import segment_tumor

    with compiling_ahead(threads, "segment"):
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
    print("Report:", click.format_filename(paths["report.html"]))
