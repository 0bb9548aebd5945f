"""How many healthy people a study's controls put below the 5th centile, and whether a loss is found.

    python benchmarks/norms/synthetic.py

Each study's scanner scales the bundled curve by up to 12% and its spread by up to 25%. Thickness has no
bundled curve: it falls by 0.004 mm a year from 2.5 mm, with a spread of 0.09 mm.
"""

import numpy as np

from softvox.io.reference import bundled_reference
from softvox.norms.adapt import adapt
from softvox.norms.curves import People, centile
from softvox.norms.reference import VOLUME

STUDIES, OTHERS = 300, 200


def draw(norm, count, scale, spread, rng):
    male = rng.integers(0, 2, count)
    people = People(rng.uniform(20, 85, count), male, rng.normal(1430 + 170 * male, 110))
    noise = spread * rng.normal(size=count)
    if norm is None:
        return people, scale * (2.5 - 0.004 * (people.age - 50) + 0.09 * noise)
    return people, scale * norm._replace(covariance=0 * norm.covariance).value_at(people, noise)


def main():
    rng, norms = np.random.default_rng(0), bundled_reference().norms
    print(
        "| Measure | Controls | Healthy | Nine studies of ten | With a loss of 15% |\n|---|---|---|---|---|"
    )
    for name in ("Left-Hippocampus", "Left-Thalamus", "Left-Cerebral-Cortex", "Thickness"):
        norm = norms.get((name, VOLUME))
        for count in (5, 30) if norm else (15, 30):
            shares = []
            for _ in range(STUDIES):
                site = rng.uniform(0.88, 1.12), rng.uniform(0.75, 1.25), rng
                (local, _), (people, values) = (
                    adapt(norm, *draw(norm, count, *site)),
                    draw(norm, OTHERS, *site),
                )
                shares.append(
                    [100 * np.mean(centile(local.z(people, values * kept)) < 5) for kept in (1, 0.85)]
                )
            (healthy, found), (low, high) = (
                np.mean(shares, axis=0),
                np.percentile(shares, (5, 95), axis=0)[:, 0],
            )
            print(f"| {name} | {count} | {healthy:.1f}% | {low:.1f} to {high:.1f}% | {found:.0f}% |")


if __name__ == "__main__":
    main()
