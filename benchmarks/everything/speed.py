"""Time and peak memory of every feature, by command and in Python, beside a peer or a floor. For Linux.

    python benchmarks/everything/speed.py DATA [--only WORD ...] [--inputs FOLDER] [--no-rivals]

It prints a Markdown table. Each cell has the small input's figure, and then that of one ten times as large.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rows import ROWS

SIZES = ("small", "large")
REPEATED_SECONDS = 2.5  # anything quicker is run again, and the best run counts
# It prints the seconds of the imports and, in each folder, the timed part's best seconds and its peak memory.
WORKER = """
import json, os, re, shutil, sys, time
start, found = time.perf_counter(), []
setup, timed = sys.argv[1].split("#timed\\n")
exec("\\n".join(re.findall(r"^(?:import|from) .*", setup, re.M)), {})
imports, is_ours = time.perf_counter() - start, "softvox" in setup
for folder in sys.argv[2:]:
    os.chdir(folder)
    exec(setup, names := {})
    open("/proc/self/clear_refs", "w").write("5")
    runs = []
    while sum(runs) < 1 and len(runs) < 20:
        is_ours and shutil.rmtree("out", ignore_errors=True)
        start = time.perf_counter()
        exec(timed, names)
        runs.append(time.perf_counter() - start)
    found.append((min(runs), int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e3))
print(json.dumps([imports, found]))
"""


def by_command(command, folder, **environment):
    """Seconds, and the largest process's megabytes. A child starts at this process's size."""
    runs = []
    while sum(seconds for seconds, _ in runs) < REPEATED_SECONDS and len(runs) < (1 if environment else 3):
        shutil.rmtree(folder / "out", ignore_errors=True)
        with tempfile.TemporaryFile("w+") as output:
            start, words = time.perf_counter(), [sys.executable, "-m", "softvox", *command.split()]
            child = subprocess.Popen(
                words, cwd=folder, stdout=output, stderr=output, env=os.environ | environment
            )
            _, child.returncode, usage = os.wait4(child.pid, 0)
            runs.append((time.perf_counter() - start, usage.ru_maxrss / 1e3))
            if child.returncode:
                output.seek(0)
                sys.exit(f"softvox {command}: {output.read()}")
    return min(runs)


def in_python(code, folders):
    run = subprocess.run([sys.executable, "-c", WORKER, code, *folders], capture_output=True, text=True)
    return sys.exit(run.stderr) if run.returncode else json.loads(run.stdout.splitlines()[-1])


def both(values, form="{:.2g}"):
    return ", ".join(f"{value:.0f}" if value >= 10 else form.format(value) for value in values)


def measure(row, folders, has_rivals):
    calls = in_python(row.code, [folders[0], *folders])[1][1:]  # after one to warm up
    commands = [by_command(row.command, folder) for folder in folders if row.command]
    growth = max(
        large[part] / small[part] for small, large in filter(None, [calls, commands]) for part in (0, 1)
    )
    cells = [
        both(each[0] for each in commands),
        both(each[0] for each in calls),
        both(each[1] for each in commands or calls),
    ]
    cells.append(f"{growth:.1f}")
    if has_rivals:
        imports, theirs = in_python(row.rival.code, folders)
        power = -1 if row.rival.is_floor else 1
        cells.append(f"{row.rival.name}{' (floor)' * row.rival.is_floor}")
        for ours, start in ((commands, imports), (calls, 0)):
            cells.append(
                both(((other[0] + start) / own[0]) ** power for own, other in zip(ours, theirs, strict=False))
            )
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="rows whose names hold one of these")
    parser.add_argument("--inputs", type=Path, help="keep the inputs here, for another run")
    parser.add_argument("--no-rivals", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (arguments.inputs or Path(scratch)).resolve()
        if not (root / SIZES[-1]).exists():
            subprocess.run(
                [sys.executable, Path(__file__).with_name("inputs.py"), arguments.data, root], check=True
            )
        print("| | Command, s | Python, s | MB | Growth | Beside | Command | Python |\n" + "|---" * 8 + "|")
        rows = [row for row in ROWS if any(word in row.name for word in arguments.only)]
        for row in rows:
            print(
                "|",
                " | ".join(
                    [row.name, *measure(row, [root / size for size in SIZES], not arguments.no_rivals)]
                ),
                "|",
                flush=True,
            )
        for row in (
            row for row in rows if row.name.endswith(("stripped", "change", "compress, 3-D", "rows"))
        ):
            with tempfile.TemporaryDirectory() as cache:
                seconds = by_command(row.command, root / SIZES[0], NUMBA_CACHE_DIR=cache)[0]
            print(f"First run, which compiles, of {row.name}: {seconds:.1f} s")


if __name__ == "__main__":
    main()
