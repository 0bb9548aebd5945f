"""How `group` and its page grow, on synthetic results. Needs playwright and Chromium."""

import shutil
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from softvox.api.study_group import summarize_study
from softvox.study.parcels import parcels_from

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from study_datasets import synthetic_study
from study_parcels import synthetic_parcels

rng = np.random.default_rng(0)


def parcels(count):
    return parcels_from(synthetic_parcels([f"parcel{number}" for number in range(count // 2)], rng), "")


KINDS = {
    "plain": dict,
    "--cortex": lambda: {"measured": {"cortex": parcels(68)}},
    "--atlas of 400": lambda: {
        "measured": {"cortex": parcels(68), "atlas": parcels(400)},
        "atlas": ["l", "r"],
    },
}

for (kind, results), count in product(KINDS.items(), (1_000, 10_000)):
    ages = rng.uniform(18, 90, count).round(1)
    rows = (
        {"name": f"sub-{n}_T1w.nii", "age": age, "site": f"site {n % 7}", **results()}
        for n, age in enumerate(ages)
    )
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        study, start = synthetic_study(Path(scratch), rows), time.perf_counter()
        report, seconds = summarize_study(*study).report, time.perf_counter() - start
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(report.as_uri())
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        opening, points = time.perf_counter() - start, page.locator("#plot a").count()
        megabytes = report.stat().st_size / 1e6
        print(f"{count} scans, {kind}: group {seconds:.2f} s", end="; ")
        print(f"page {megabytes:.0f} MB, {points} points, {opening:.2f} s")
