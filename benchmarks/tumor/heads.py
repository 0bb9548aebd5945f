"""Dice of the FLAIR alone in 6 mm slices: stripped, and set into real whole heads. Usage: DATA_FOLDER"""

import sys
from itertools import cycle
from pathlib import Path

import numpy as np
from cases import dice, read_cases, show, show_losses
from hosts import read_hosts, set_into, sliced

from softvox.api.tumor import segment_tumor


def main(data):
    print(f"{'':24}{'as given':>10}{'6 mm':>10}{'in skull':>10}{'in brain':>10}")
    rows = []
    for case, host in zip(read_cases(data), cycle(read_hosts(data))):
        forms = case, *map(sliced, (case, *set_into(host, case)))
        rows.append([dice(segment_tumor(form.image(form.flair)).mask, form.truth) for form in forms])
        show(case.name, rows[-1])
    show_losses(np.array(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
