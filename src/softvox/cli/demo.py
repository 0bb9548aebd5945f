from pathlib import Path
from typing import Annotated

import typer

from softvox.cli.options import Force
from softvox.cli.segment import segment

app = typer.Typer()


@app.command()
def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")] = Path(
        "softvox-demo"
    ),
    force: Force = False,
) -> None:
    """Segment the bundled MNI152 brain."""
    from softvox.io.template import template_path

    segment([template_path()], output, force=force)
