"""How `group` and its page grow, on synthetic results. Needs playwright and Chromium."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from softvox.study import summarize_study

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from study_datasets import synthetic_study

for count in (1_000, 10_000):
    ages = np.random.default_rng(0).uniform(18, 90, count).round(1)
    rows = [{"name": f"sub-{n}_T1w.nii", "age": age, "site": f"site {n % 7}"} for n, age in enumerate(ages)]
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        study, start = synthetic_study(Path(scratch), rows), time.perf_counter()
        report, seconds = summarize_study(*study).report, time.perf_counter() - start
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(report.as_uri())
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        opening, points = time.perf_counter() - start, page.locator("#plot a").count()
        megabytes = report.stat().st_size / 1e6
        print(
            f"{count} scans: group {seconds:.2f} s; page {megabytes:.0f} MB, {points} points, {opening:.2f} s"
        )
