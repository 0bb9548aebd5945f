import shutil
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import settings
from study_datasets import jobs_run_here

from softvox.cli.main import main
from softvox.io.outputs import fingerprint
from softvox.threads import thread_count

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the evaluation data is not beside the checkout")
    return folder


@pytest.fixture(scope="session", autouse=True)
def label_each_phantom_once():
    """The networks are most of a segmentation's time, and neighboring tests show them the same scans."""
    from softvox.anatomy.finder import NoBrainError
    from softvox.segment.brain import find

    label, kept, brainless = find.label_subject, {}, {}

    def remembered(scan):
        key = fingerprint(scan.data, scan.affine), thread_count()
        if key in brainless:
            raise NoBrainError(brainless[key])
        try:
            anatomy = kept[key] = kept.pop(key, None) or label(scan)
        except NoBrainError as error:
            brainless[key] = error.problem
            raise
        for old in list(kept)[:-24]:
            kept.pop(old, None)
        return anatomy

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(find, "label_subject", remembered)
        yield


@pytest.fixture
def cli(capsys):
    """Run a command in this process; gives its `status`, `out` and `err`."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def browse():
    """Open a report in Chromium. It must log nothing, and ask for nothing but itself."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    @contextmanager
    def opened(report):
        errors, requests = [], []
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            page.on("console", lambda message: errors.append(message.text))
            page.on("pageerror", lambda error: errors.append(error))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(report.as_uri())
            yield page
        assert errors == []
        assert {url for url in requests if not url.startswith(("data:", "blob:"))} == {report.as_uri()}

    return opened


@pytest.fixture
def watch(monkeypatch):
    """Record the calls of a module's function or a class's method, which still runs."""

    def start(owner, name):
        original = getattr(owner, name)
        calls = Mock(wraps=original)
        monkeypatch.setattr(owner, name, lambda *given, **named: calls(*given, **named))
        return calls

    return start


@pytest.fixture
def runs():
    with jobs_run_here() as sent:
        yield sent
