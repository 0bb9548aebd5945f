"""The z of people whom the bundled reference has not seen: with it alone, and with the others as controls.

    python benchmarks/norms/check.py DATA CACHE

Each cell is the mean and the spread over people, both sides pooled. Withheld measures are scored too.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from measured import measured

from softvox.io.reference import bundled_reference
from softvox.norms.adapt import adapt
from softvox.norms.curves import People

REPEATS = (("oasis-1003", "oasis-1023"), ("oasis-1005", "oasis-1025"))


def read_people(table, cache):
    with table.open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if (table.parent / row["case"]).is_dir()]
    return {
        row["case"]: measured(cache, row["case"], table.parent / row["case"] / "t1.nii.gz")
        | {"age": float(row["age"]), "male": row["sex"] == "M"}
        for row in rows
    }


def columns(scans, name):
    *people, values = (np.array([scan[key] for scan in scans], float) for key in ("age", "male", "ICV", name))
    return People(*people), values


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    data, cache = vars(parser.parse_args()).values()
    oasis, elderly = (
        read_people(data / name, cache) for name in ("tissue/people.tsv", "elderly/nichart.tsv")
    )
    first, second = ([oasis[name] for name in names] for names in zip(*REPEATS, strict=True))
    six = [scan for scan in oasis.values() if scan not in second]
    found = defaultdict(list)
    for (name, _), norm in bundled_reference().norms.items():
        scores = []
        for scans in (six, elderly.values()):
            given = columns(scans, name)
            scores += [norm.z(*given), adapt(norm, *given)[1].z(*given)]
        scores.append(np.abs(norm.z(*columns(first, name)) - norm.z(*columns(second, name))))
        found[name.removeprefix("Left-").removeprefix("Right-")].append(scores)
    print("| | OASIS | left out | Elderly | left out | All 14 | Repeats |\n|---|---|---|---|---|---|---|")
    for structure, sides in found.items():
        *groups, repeats = map(np.array, zip(*sides, strict=True))
        cells = (f"{z.mean():+.2f} ± {np.sqrt(z.var(axis=1, ddof=1).mean()):.2f}" for z in groups)
        everyone = np.hstack(groups[::2]).mean()
        print("|", " | ".join([structure, *cells, f"{everyone:+.2f}", f"{repeats.max():.2f}"]), "|")


if __name__ == "__main__":
    main()
