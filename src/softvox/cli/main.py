"""The entry point: picks the command, and turns errors into one line and an exit status."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import click

from softvox import __version__
from softvox.cli.listing import ListingGroup
from softvox.errors import InputError, MissingExtraError, as_flag

COMMANDS = (
    "demo",
    "segment",
    "change",
    "tumor",
    "bids",
    "fast",
    "recon-all",
    "cluster",
    "recognize",
    "compress",
    "decompress",
    "prepare",
)


def _group(names: Sequence[str]) -> click.Group:
    @click.group(cls=ListingGroup, context_settings={"show_default": True})
    @click.version_option(__version__, message="softvox %(version)s", help="Show the version.")
    def softvox() -> None:
        """Brain MRI tissue maps, volumes and more. Research software, not a medical device."""

    for name in names:
        module = name.replace("-", "_")
        softvox.add_command(getattr(import_module(f"softvox.cli.{module}"), module))
    return softvox


def _fail(message: object, status: int) -> int:
    print("softvox: error:", " ".join(str(message).splitlines()), file=sys.stderr)
    return status


def main(arguments: Sequence[str]) -> int:
    """Run a command. The status is 0 when done, 2 for bad input and 1 for anything else."""
    # Start-up is much of a run, so only the command that was asked for is imported.
    group = _group([name for name in COMMANDS if name in arguments[:1]] or COMMANDS)
    try:
        # Left to read sys.argv itself, Click would expand *, ~ and variables on Windows, even in a label.
        return group.main(list(arguments) or ["--help"], prog_name="softvox", standalone_mode=False) or 0
    except click.Abort as error:
        if isinstance(error.__cause__, KeyboardInterrupt):
            return 130
        raise  # Click also aborts on an EOFError, which must not pass for Ctrl-C
    except click.ClickException as error:
        return _fail(error.format_message().replace("\n\t", " ") + " See --help.", 2)
    except InputError as error:
        return _fail(error.worded(as_flag), 2)
    except (OSError, MissingExtraError) as error:
        return _fail(error, 1)
    except MemoryError:
        return _fail("out of memory", 1)


def run() -> None:
    notices = logging.getLogger("softvox")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    logging.getLogger("nibabel.global").disabled = True  # it narrates the header faults that we report
    if "recognize" not in sys.argv[1:2]:
        # nibabel imports pydicom wherever it is installed, which is slow and of use to no other command.
        sys.modules["pydicom"] = None  # type: ignore[assignment]
        # Their matrices are tiny, and idle BLAS threads spin on the cores that the kernels need.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.setswitchinterval(2e-4)  # or a thread that is importing stalls the kernels' callers 5 ms at a time
    gc.set_threshold(300_000)  # imports make many objects and no garbage
    status = main(sys.argv[1:])
    if sys.argv[1:2] != ["bids"]:  # whose workers are stopped at exit
        # Its files are closed, and dismantling the interpreter would add up to a fifth to the run.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    sys.exit(status)
