"""Renew src/softvox/kernels.tsv, which `softvox prepare` compiles.

    python tools/list_kernels.py [PYTEST ARGUMENTS]

It notes what softvox calls in some usual jobs, and then in the tests. Given only some tests, it adds their
kernels to the list, and drops those that no longer compile.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from softvox.jit import Kernel
from softvox.precompile import LISTING, Listed, read_listing
from softvox.threads import thread_limit

LOG = "SOFTVOX_KERNEL_LOG"


def pytest_configure():
    """Only a kernel that Python calls with new types is prepared."""
    original = Kernel.prepare

    def noted(kernel, signature):
        if str(kernel.__module__).startswith("softvox."):
            with Path(os.environ[LOG]).open("a") as log:
                print(f"{kernel.__module__}:{kernel.__name__}", signature, sep="\t", file=log)
        return original(kernel, signature)

    Kernel.prepare = noted


def is_current(entry):
    with suppress(Exception):  # whatever a kernel that has gone or changed may raise
        entry.prepare()
        return True
    return False


def usual_jobs(folder):
    from softvox.io.template import template_path

    scan, table = template_path(), folder / "table.csv"
    np.savetxt(table, np.random.default_rng(0).random((2000, 4)), "%.3f", ",", header="a,b,c,d", comments="")
    return {
        "segment": ["segment", scan, "-o", folder],
        "cortex": ["segment", scan, "--cortex", "-o", folder],
        "change": ["change", scan, scan, "-o", folder],
        "cluster": ["cluster", table, "-k", 3, "-o", folder / "groups.csv"],
        "compress": ["compress", scan, "-o", folder / "scan.svx"],
    }


def main(arguments):
    from softvox.cli.main import main as run_command

    with tempfile.TemporaryDirectory() as scratch:
        log, first = Path(os.environ.setdefault(LOG, f"{scratch}/log")), []
        pytest_configure()
        for use, command in usual_jobs(Path(scratch)).items():
            with thread_limit(1):
                assert run_command(list(map(str, command))) == 0
            first += [Listed(use, *line.split("\t")) for line in log.read_text().splitlines()[len(first) :]]
        subprocess.run([sys.executable, "-m", "pytest", "-p", "tools.list_kernels", *arguments], check=False)
        later = {tuple(line.split("\t")) for line in log.read_text().splitlines()}
        if any(Path(argument.partition("::")[0]).exists() for argument in arguments):
            later |= {entry[1:] for entry in read_listing()}
        entries = first + [Listed("other", *each) for each in sorted(later - {entry[1:] for entry in first})]
        LISTING.write_text("".join("\t".join(entry) + "\n" for entry in entries if is_current(entry)))


if __name__ == "__main__":
    main(sys.argv[1:])
