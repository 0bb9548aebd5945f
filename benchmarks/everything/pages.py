"""Each kind of page: its size, and the CPU time to make it and to open it. Needs playwright and Chromium.

python benchmarks/everything/pages.py DATA
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import nibabel as nib
import psutil
from nibabel.processing import resample_to_output
from playwright.sync_api import sync_playwright

import softvox
from softvox.threads import thread_limit

data = Path(sys.argv[1])
head, patient = data / "scans/head-t1.nii.gz", data / "lesions/ms-07"
visits = [data / f"clinical/p01-visit{number}" for number in (1, 2)]


def finer(path):
    return resample_to_output(nib.load(path), 0.6, order=1)


CASES = {
    "T1, 0.88 mm": lambda: softvox.segment_tissue(head),
    "T1, 0.6 mm": lambda: softvox.segment_tissue(finer(head)),
    "FLAIR and cortex, 1 mm": lambda: softvox.segment_tissue(
        patient / "t1.nii.gz", flair=patient / "flair.nii.gz", cortex=True
    ),
    "FLAIR and cortex, 0.6 mm": lambda: softvox.segment_tissue(
        finer(patient / "t1.nii.gz"), flair=finer(patient / "flair.nii.gz"), cortex=True
    ),
    "change with FLAIRs": lambda: softvox.measure_change(
        *(visit / "t1.nii.gz" for visit in visits), flair=[visit / "flair.nii.gz" for visit in visits]
    ),
}


def browser_seconds():
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def opening_seconds(browser, report):
    page = browser.new_page()
    page.wait_for_timeout(1000)  # for the tab's own start
    start = browser_seconds()
    page.goto(report.as_uri())
    page.wait_for_function("() => document.querySelector('.viewer').ariaBusy === 'false'", polling=20)
    seconds = browser_seconds() - start
    page.close()
    return seconds


with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright, thread_limit(1):
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for name, run in CASES.items():
        result, report = run(), Path(scratch) / "report.html"
        result.report()  # which loads the templates
        start = time.process_time()
        megabytes = report.write_bytes(result.report()) / 1e6
        making = time.process_time() - start
        opening = sorted(opening_seconds(browser, report) for _ in range(3))[1]
        print(f"| {name} | {megabytes:.1f} | {making:.2f} | {opening:.1f} |", flush=True)
