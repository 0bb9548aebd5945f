"""Write report.jpg, the top of the demo's report. It needs Chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import softvox
from softvox.io.template import template_path

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = softvox.segment_tissue(template_path(), label="MNI152").save(folder)["report.html"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 690})
        page.goto(report.as_uri())
        page.wait_for_selector(".viewer[aria-busy=false]")
        page.screenshot(path=Path(__file__).with_name("report.jpg"), quality=80)
