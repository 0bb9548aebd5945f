"""Reviewing a study on its page, in Chromium."""

import shutil
import zipfile
from pathlib import Path

import pytest
from study_datasets import read_tsv, synthetic_study

from softvox.api.study_group import summarize_study
from softvox.io.bids.dataset import find_scans
from softvox.io.bids.derivatives import ScanResults

SCRIPT = '</script><img src="x" onerror="console.log(1)">'
WITH_FLAIR = {"lesions": {"count": 3}, "has_skull": True}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Like its other tabs, it must log nothing, and ask for nothing but pages."""
    context, faults = browser.new_context(), []
    context.on("console", lambda message: faults.append(message.text))
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: request.url.endswith("_report.html") or faults.append(request.url))
    yield context.new_page()
    context.close()
    assert [fault for fault in faults if not str(fault).startswith(("data:", "blob:"))] == []


def study_of(folder, count=4):
    return synthetic_study(folder, [{"name": f"sub-{n}_T1w.nii", "age": 60 + n} for n in range(count)])


def name_of(label):
    return f"sub-{label}/anat/sub-{label}_T1w.nii"


def show(page, study):
    summary = summarize_study(*study)
    page.goto(summary.report.as_uri())
    return summary


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def click(page, label, button):
    page.locator(f'[data-scan="{name_of(label)}"]').get_by_role("button", name=button).click()


def shown_marks(page):
    script = "cards => cards.map(card => [card.dataset.scan.split('/')[0].slice(4), card.dataset.mark])"
    return dict(page.locator(".card[data-mark]").evaluate_all(script))


def save(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    assert download.value.suggested_filename == "group_marks.tsv"
    download.value.save_as(path)


def load(page, path):
    page.set_input_files("#files", path)
    page.locator("#tally", has_text=path.name).wait_for()
    return page.inner_text("#tally")


def test_marks_survive_a_reload_and_two_saves(tmp_path, page):
    study = _, output = study_of(tmp_path)
    show(page, study)
    press(page, "jgb")
    save(page, output / "group_marks.tsv")
    page.reload()
    assert shown_marks(page) == {"0": "good", "1": "bad"} and page.is_visible("#uncounted")
    press(page, "jb")  # it goes on from the first with no mark
    click(page, 1, "Undo")
    page.reload()
    save(page, output / "group_marks (1).tsv")
    click(page, 3, "Good")

    summary = show(page, study)
    assert summary.marks == {name_of(0): "good", name_of(2): "bad"}
    assert shown_marks(page) == {"0": "good", "2": "bad", "3": "good"}
    assert page.inner_text("#tally") == "2 good, 1 bad, 1 unmarked. Not in the tables yet: 1."
    (output / "group_marks.tsv").unlink()
    assert summarize_study(*study).marks == summary.marks


def test_the_browser_revives_no_mark_that_was_edited_removed_or_has_lapsed(tmp_path, page):
    study = dataset, output = study_of(tmp_path)
    show(page, study)
    press(page, "jbb")
    save(page, table := output / "group_marks.tsv")
    press(page, "b")
    table.write_text(table.read_text().replace("bad", "good", 1))
    results = ScanResults(output, find_scans(dataset).scans[2])
    results.path("status.json").write_text(results.path("status.json").read_text().replace("e3b0", "ffff"))
    show(page, study)
    assert shown_marks(page) == {"0": "good", "1": "bad"}
    table.unlink()
    show(page, study)
    assert shown_marks(page) == {}


def test_two_studies_share_no_marks_and_two_tabs_share_all(tmp_path, page):
    other = page.context.new_page()
    show(other, study := study_of(tmp_path / "a"))
    show(page, study)
    press(page, "jb")
    other.locator(".card[data-mark]").wait_for()
    click(other, 1, "Good")
    show(other, study_of(tmp_path / "b"))
    page.reload()
    assert (shown_marks(page), shown_marks(other)) == ({"0": "bad", "1": "good"}, {})


def test_the_keys_mark_scans_out_of_the_suspects_and_the_visits(tmp_path, page):
    check = {"verdict": "check", "reasons": ["It ripples."]}
    rows = [{"name": f"sub-{n}_T1w.nii", "record": check if n else {}} for n in range(4)]
    show(page, study := synthetic_study(tmp_path, rows))
    press(page, "jgbbku")
    with page.expect_download() as download:
        press(page, "s")
    download.value.save_as(table := study[1] / "group_marks.tsv")
    summary = summarize_study(*study)
    assert [row["mark"] for row in read_tsv(summary.table)] == ["n/a", "good", "bad", "n/a"]
    assert [row["scan"] for row in read_tsv(summary.visits)] == [name_of(0), name_of(1), name_of(3)]
    assert list(summary.suspect) == [name_of(2), name_of(3)]
    assert all(row["checksum"].startswith("sha256:") for row in read_tsv(table))


def test_the_plot_follows_its_controls_also_after_back(tmp_path, page):
    rows = [{"name": f"sub-{n % 3}_run-{n}_T1w.nii", "age": 60, "site": n % 3} for n in range(5)]
    summary = show(page, synthetic_study(tmp_path, rows))

    def drawn():
        title = page.locator("#plot text").last.text_content()
        return title, page.locator("#plot a").count(), page.locator("#legend li").count()

    assert drawn() == ("hippocampus, % of ICV", 3, 3)
    page.get_by_label("In percent of ICV").click()
    page.get_by_label("Every scan").click()
    page.get_by_label("Color by").select_option(label="protocol")
    page.select_option("#measure", label="GM")
    assert drawn() == ("GM, mL", 5, 1)
    page.goto(next(summary.report.parent.rglob("sub-*_report.html")).as_uri())
    page.go_back()
    assert drawn()[:2] == (("GM, mL", 5) if page.is_checked("#every") else ("hippocampus, % of ICV", 3))
    assert drawn()[0].startswith(page.locator("#measure option:checked").text_content())


def test_a_browser_that_keeps_nothing_says_so_and_still_saves(tmp_path, page):
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw Error('denied'); }})")
    show(page, study := study_of(tmp_path))
    press(page, "jb")
    assert "save before you leave" in page.inner_text("#tally")
    save(page, study[1] / "group_marks.tsv")
    assert summarize_study(*study).marks == {name_of(0): "bad"}


def test_marks_are_loaded_from_files_unless_there_are_later_ones(tmp_path, page):
    show(page, synthetic_study(tmp_path, [{"name": f"sub-{n}_T1w.nii.gz"} for n in range(4)]))
    kept = zipfile.ZipFile(Path(__file__).parent / "kept/0.2.0.zip").extract("group_marks.tsv", tmp_path)
    assert "1 left out, being of other scans; 1 loaded" in load(page, Path(kept))
    press(page, "jg")
    rows = [
        "\ufeffScan;Mark;Checksum;Time",
        f"{name_of(0)}.gz;bad;n/a;2020-01-01T00:00:00.000Z",
        f'"{name_of(1)}.gz";Good;sha256:e3b0c44298fc1c14;',
        f"{name_of(3)}.gz;bad;sha256:0000000000000000;",
    ]
    (table := tmp_path / "excel.csv").write_text("\r\n".join(rows), "utf-8")
    assert "1 left out, being no later" in load(page, table)
    (table := tmp_path / "wrong.tsv").write_text(f"scan\tmark\n{name_of(3)}.gz\tbad\nother\t{SCRIPT}\n")
    assert f'not loaded: expected good or bad, but other is marked "{SCRIPT}"' in load(page, table)
    page.reload()
    assert shown_marks(page) == {"0": "good", "1": "good", "2": "bad"}


def test_a_point_leads_to_its_card_which_the_keys_mark_and_which_opens_its_report(tmp_path, page):
    show(page, study_of(tmp_path, 35))
    press(page, "j")
    page.locator('#plot a[href*="sub-34"]').click()
    assert 0 < page.locator(".card[aria-current]").bounding_box()["y"] < 600
    with page.expect_popup() as opened:
        press(page, ["Enter"])
    opened.value.wait_for_load_state()
    assert opened.value.title() == "sub-34"
    page.locator('#plot a[href*="sub-9"]').click()
    page.go_back()
    named = page.inner_text("#current b")
    page.locator("#measure").focus()
    press(page, "g")
    assert shown_marks(page) == {named.removeprefix("sub-"): "good"}
    assert page.locator("#measure option:checked").text_content() == "hippocampus"


def test_a_failed_scan_that_is_marked_good_keeps_its_card(tmp_path, page):
    failed = {"status": "refused", "verdict": "fail", "reasons": ["It is no brain."]}
    study = synthetic_study(tmp_path, [{"name": "sub-1_T1w.nii", "record": failed}])
    show(page, study)
    click(page, 1, "Good")
    save(page, study[1] / "group_marks.tsv")
    assert "--keep-failed" in show(page, study).warnings[0] and shown_marks(page) == {"1": "good"}
    click(page, 1, "Undo")
    save(page, study[1] / "group_marks.tsv")
    assert read_tsv(summarize_study(*study).table)[0]["mark"] == "n/a"


@pytest.mark.parametrize("ages", [[60, 61, 62, 63, 64, 65], [70] * 6, []], ids=["ages", "one age", "none"])
def test_every_measure_is_drawn_even_if_constant_to_rounding(tmp_path, page, ages):
    rows = [
        {"name": f"sub-{n}_T1w.nii", "site": SCRIPT} | ({"age": ages[n]} if ages else {}) for n in range(6)
    ]
    for row, icv in zip(rows, (1301.1, 1402.3, 1455.7, 1500.9, 1533.3, 1610.1), strict=True):
        volumes = {"GM": 700, "WM": 500, "CSF": 0, "mask": icv, "ICV": icv}
        row["measured"] = {"volumes": volumes}
    show(page, synthetic_study(tmp_path, rows))
    drawn = page.evaluate("""[true, false].flatMap(isRelative => [...measure.options].map(option => {
        [option.selected, relative.checked] = [true, isRelative];
        measure.dispatchEvent(new Event("input", {bubbles: true}));
        return [option.text, plot.querySelectorAll("a").length, plot.querySelectorAll("line").length];
    }))""")
    assert len(drawn) > 80 and "mask" in [name for name, *_ in drawn]
    assert [name for name, points, ticks in drawn if points != 6 or not 2 <= ticks <= 9] == []
    assert page.locator("#legend li").all_text_contents() == [f"{SCRIPT} (6)"]


def test_bounds_estimates_and_stand_ins_have_their_own_shapes_and_join_no_line(tmp_path, page):
    rows = [{"name": f"sub-{n}_T1w.nii", "age": 60 + n, "measured": WITH_FLAIR} for n in range(5)]
    rows += [
        {"name": "sub-two_ses-1_T1w.nii", "measured": WITH_FLAIR},
        {"name": "sub-two_ses-2_T1w.nii", "measured": {"has_skull": True}},
        {"name": "sub-t2_T2w.nii", "age": 80},
        {"name": "sub-0_FLAIR.nii", "age": 60, "measured": WITH_FLAIR},
    ]
    study = dataset, output = synthetic_study(tmp_path, rows)
    (dataset / "sub-two/sub-two_sessions.tsv").write_text("session_id\tage\nses-1\t70\nses-2\t90\n")
    (output / "group_marks.tsv").write_text(f"scan\tmark\n{name_of(0)}\tbad\n")
    show(page, study)
    page.select_option("#grouping", label="verdict")
    assert page.get_attribute("#courses", "d")
    page.select_option("#measure", label="WMH")
    keys = {"measurement (5)", "lower bound (1)", "estimate (1)", "stand-in (1)", "ringed: suspect"}
    assert set(page.locator("#shapes li").all_text_contents()) == keys
    outlines = "paths => paths.map(path => path.getAttribute('d').replace(/^M[^m]*/, ''))"
    assert len(set(page.locator("#plot a path").evaluate_all(outlines))) == 4
    last_measured = page.get_attribute('#plot a[href*="ses-1"] path', "d")[1:].split(",")[0]
    assert f" {last_measured}," in page.get_attribute(".trend", "points")
    assert not page.get_attribute("#courses", "d")


def test_print_has_the_keys_and_marks_but_no_controls_and_not_every_card(tmp_path, page):
    show(page, study_of(tmp_path, 30))
    press(page, "jgb")
    page.emulate_media(media="print")
    assert page.locator("button:visible, select:visible, input:visible").count() == 0
    assert page.locator("#legend path").first.get_attribute("fill").startswith("#")
    header = page.locator(".card:visible header")
    assert header.evaluate("header => getComputedStyle(header, '::after').content") == '"bad"'
