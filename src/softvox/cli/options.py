"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(readable=False, path_type=Path)  # whatever opens a file says why it cannot

output_folder = click.option("--output", "-o", type=PATH, required=True, help="The folder for the results.")
force = click.option(
    "--force", is_flag=True, help="Replace files that are not this input's own, unedited results."
)
keep_failed = click.option(
    "--keep-failed", is_flag=True, help="Write the results of a scan that fails its check."
)
label = click.option("--label", help="What the report calls this, in place of folder and file.")
threads = click.option("--threads", type=int, help="By default, every core that this job may use.")
template = click.option(
    "--template", is_flag=True, help="Also write the scan and its modulated tissues in MNI space."
)
cortex = click.option(
    "--cortex", is_flag=True, help="Also find the cortex's surfaces, thickness and parcels."
)
atlas = click.option(
    "--atlas",
    type=PATH,
    nargs=2,
    metavar="LH RH",
    help="Another fsaverage atlas to measure, as .annot or .label.gii.",
)
