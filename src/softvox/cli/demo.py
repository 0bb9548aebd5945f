from pathlib import Path

import click

from softvox.cli import options
from softvox.cli.options import PATH
from softvox.cli.segment import segment


@click.command()
@click.option("--output", "-o", type=PATH, default="softvox-demo", help="The folder for the results.")
@options.force
@click.pass_context
def demo(context: click.Context, output: Path, force: bool) -> None:
    """Segment the bundled MNI152 brain."""
    from softvox.io.template import template_path

    context.invoke(segment, scans=(template_path(),), output=output, force=force)
