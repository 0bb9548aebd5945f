"""The docs' examples run, their links and scripts exist, and the API page matches the docstrings."""

import doctest
import os
import re
import runpy
import shutil
import sys
from pathlib import Path
from pkgutil import resolve_name

import nibabel as nib
import numpy as np
import openpyxl
import pytest
from phantoms import template_phantom
from slice_phantoms import heads, write_class_folders
from study_datasets import make_dataset
from tumor_phantoms import tumor_phantom

from softvox.api.compress import compress_file
from softvox.cortex import find as cortex
from softvox.io.outputs import fingerprint

torch = pytest.importorskip("torch")

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
EXAMPLES = {
    f"{page}:{number}": code
    for page, text in PAGES.items()
    if page != "docs/tutorial.md"  # whose steps build on each other, and have their own test
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE), 1)
}
API = runpy.run_path(str(ROOT / "docs/make_api.py"))


@pytest.fixture(scope="module")
def user_files(tmp_path_factory):
    """A folder with every file that an example reads."""
    from softvox.api.recognize import train

    folder, head = tmp_path_factory.mktemp("user"), tumor_phantom()
    brain = template_phantom().image()
    for name, image in {
        "T1w": brain,
        "brain": brain,
        **{f"ses-{visit}_T1w": template_phantom(seed=visit, step=3).image() for visit in (1, 2)},
        "head": template_phantom(skull=True).image(),
        "flair": head.image(),
        "t2": head.image(head.t2),
    }.items():
        nib.save(image, folder / f"{name}.nii.gz")
    compress_file(folder / "T1w.nii.gz", folder / "T1w.svx")
    make_dataset(folder / "study", ["sub-01_T1w.nii.gz"])
    train(write_class_folders(folder / "slices", 24), folder / "tumors.safetensors", epochs=2)
    workbook = openpyxl.Workbook()
    for row in [["age", "weight"], *np.random.default_rng(0).normal(60, 9, (50, 2)).tolist()]:
        workbook.active.append(row)
    workbook.save(folder / "patients.xlsx")
    return folder


@pytest.fixture(scope="module", autouse=True)
def find_each_cortex_once():
    find, kept = cortex.find_cortex, {}

    def remembered(segmentation, atlas):
        key = fingerprint(segmentation.regions.labels, segmentation.fit.model.smooth), id(atlas)
        return kept.get(key) or kept.setdefault(key, find(segmentation, atlas))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cortex, "find_cortex", remembered)
        yield


@pytest.fixture
def among_user_files(user_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(user_files, tmp_path / "user"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("NIPYPE_NO_ET", "NO_ET"):  # or nipype asks a server for its latest version
        monkeypatch.setenv(name, "1")


@pytest.mark.parametrize("example", EXAMPLES)
def test_example_runs(example, among_user_files):
    source = EXAMPLES[example]
    code = compile(source, example, "exec")
    if '"cuda"' in source and not torch.cuda.is_available():
        pytest.skip("needs a CUDA card")
    if "SLURMCluster" in source:
        pytest.skip("would submit jobs to Slurm")
    images, labels, patients = heads(12)
    exec(code, {"images": images, "labels": labels, "patients": patients, "new": images[:3]})


@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module, names in API["PUBLIC"].items() for name in names.split()]
)
def test_docstring_example_gives_what_it_shows(module, name, among_user_files):
    thing = resolve_name(f"{module}:{name}")
    test = doctest.DocTestParser().get_doctest(thing.__doc__, {name: thing}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


def test_the_api_page_is_current():
    assert PAGES["docs/api.md"] == API["page"](), "run python docs/make_api.py"


@pytest.mark.parametrize("page", PAGES)
def test_what_a_page_points_to_exists(page):
    text = PAGES[page]
    for name in re.findall(r"\bsoftvox(?:\.\w+)+", text):
        resolve_name(name)
    for path in re.findall(r"\b(?:benchmarks|tests)/[\w/]+\.py", text):
        assert (ROOT / path).is_file()
    for link, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        target = (ROOT / page).parent / link if link else ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
