"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Force = Annotated[
    bool, typer.Option("--force", help="Replace files that are not this input's own, unedited results.")
]
KeepFailed = Annotated[
    bool, typer.Option("--keep-failed", help="Write the results of a scan that fails its check.")
]
Label = Annotated[
    str | None, typer.Option(metavar="TEXT", help="What the report calls this, in place of folder and file.")
]
Threads = Annotated[int | None, typer.Option(help="By default, every core that this job may use.")]
Template = Annotated[
    bool, typer.Option("--template", help="Also write the scan and its modulated tissues in MNI space.")
]
Cortex = Annotated[
    bool, typer.Option("--cortex", help="Also find the cortex's surfaces, thickness and parcels.")
]
Atlas = Annotated[
    tuple[Path, Path] | None,
    typer.Option(metavar="LH RH", help="Another fsaverage atlas to measure, as .annot or .label.gii."),
]
