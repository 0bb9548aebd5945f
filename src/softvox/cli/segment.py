import sys
from pathlib import Path
from typing import Any

import click

from softvox.cli import options
from softvox.cli.options import PATH
from softvox.cli.verdict import show_centiles, show_reasons, show_thickness, show_verdict
from softvox.errors import InputError, Option
from softvox.precompile import compiling_ahead


def _segment_many(scans: list[Path], output: Path, own: dict[str, object], **shared: Any) -> None:
    from softvox.api.tissue_many import segment_many

    if given := next((name for name, value in own.items() if value is not None), None):
        raise InputError(
            ("expected one scan with ", Option(given), f", but got {len(scans)}"),
            "run each by itself, or use softvox bids",
            parameter=given,
        )
    failed = 0
    for number, each in enumerate(segment_many(scans, output.expanduser(), **shared), 1):
        start = f"[{number}/{len(scans)}] {click.format_filename(each.scan)}:"
        if each.report:
            print(start, f"{each.verdict}; see {click.format_filename(each.report)}", flush=True)
            show_reasons(each.reasons)
        else:
            failed += 1
            print("Failed:", start, " ".join(each.cause.split()), file=sys.stderr)
    print(f"{len(scans) - failed} segmented, {failed} failed")
    if failed:
        raise click.exceptions.Exit(2)


@click.command()
@click.argument("scans", type=PATH, nargs=-1, required=True)
@options.output_folder
@click.option("--flair", type=PATH, help="A FLAIR of the same head, to draw white-matter lesions.")
@click.option("--mask", type=PATH, help="A brain mask to use instead of finding the brain.")
@click.option("--exclude", type=PATH, help="A lesion mask to leave out of every fit and volume.")
@click.option("--contrast", help="t1, t2, pd or flair. Recognized if not given.")
@click.option("--series", help="The DICOM series, such as 5, or 5.2 for its second echo.")
@click.option("--flair-series", help="The FLAIR's DICOM series.")
@options.template
@options.cortex
@options.atlas
@click.option("--age", metavar="YEARS", help="Also give each region's centile for this age.")
@click.option("--sex", help="f or m, for the centiles.")
@click.option("--reference", type=PATH, help="A study's group_reference.json, in place of the bundled norms.")
@options.label
@options.threads
@options.keep_failed
@options.force
def segment(
    scans: tuple[Path, ...],
    output: Path,
    flair: Path | None,
    mask: Path | None,
    exclude: Path | None,
    contrast: str | None,
    series: str | None,
    flair_series: str | None,
    template: bool,
    cortex: bool,
    atlas: tuple[Path, Path] | None,
    age: str | None,
    sex: str | None,
    reference: Path | None,
    label: str | None,
    threads: int | None,
    keep_failed: bool,
    force: bool,
) -> None:
    """Map and measure gray matter, white matter, CSF, regions and lesions.

    SCANS: NIfTI, MGZ, MINC or .svx scans, a folder of them, or DICOM folders or zips.
    """
    from softvox.api.tissue import segment_tissue
    from softvox.api.tissue_many import list_scans

    own: dict[str, Any] = {"flair": flair, "mask": mask, "exclude": exclude, "flair_series": flair_series}
    own |= {"age": age, "sex": sex, "reference": reference, "label": label}
    shared: dict[str, Any] = {"contrast": contrast and contrast.lower(), "series": series}
    shared |= {"template": template, "cortex": cortex, "atlas": atlas}
    with compiling_ahead(threads, "segment", "cortex" if cortex or atlas else ""):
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
    print("Report:", click.format_filename(paths["report.html"]))
