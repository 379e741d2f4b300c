"""Every example in the README and the docs runs, in page order, in a folder that holds the demo's files."""

import os
import re
import shutil
import subprocess
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest

import minrisk as mr
from tests.support import ROOT, need

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def shell(command, folder):
    result = subprocess.run(["bash", "-c", command], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}\n{result.stderr}"
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shell("minrisk demo .", folder)
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, demo, tmp_path, monkeypatch):
    if "spark-submit" in page.read_text():
        need(shutil.which("java") and find_spec("pyspark"), "Java and pyspark")
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    for language, title, body in BLOCK.findall(page.read_text()):
        assert language, f"A block of {page.name} names no language, so it would not run."
        if title:
            Path(title).write_text(body)
        elif language == "python":
            with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
                exec(compile(body, page.name, "exec"), names)
        elif language == "console":
            for command, shown in COMMAND.findall(body):
                printed = shell(command, tmp_path)
                assert [line for line in shown.splitlines() if line not in printed and "…" not in line] == [], printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name} links to {path}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_the_reference_names_every_export_and_every_key_of_the_summary():
    reference = (ROOT / "docs/reference.md").read_text()
    names = [*dir(mr), *(key for key in mr.Summary.model_fields if key != "profile")]
    assert [name for name in names if f"`{name}`" not in reference] == []
