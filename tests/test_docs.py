"""Every example in the README and the docs runs, in page order, in a folder that holds the demo's files.

A block with a title is a file. A `console` block holds commands and their output, and a `text` block just after a
`python` block holds what that prints. A page may show only some lines of the output, and `…` stands for any text.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import warnings
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import minrisk as mr
from minrisk.cli.app import app
from tests.support import ROOT, need

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(
    r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?',
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def text_of(path):
    return path.read_text(encoding="utf-8")


@contextmanager
def terminal():
    """All that a user would see, with warnings as the command line prints them."""
    screen = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(screen), redirect_stderr(screen), warnings.catch_warnings():
        warnings.simplefilter("always", mr.MinriskWarning)
        warnings.showwarning = lambda message, *place, **more: print(f"warning: {message}")
        yield screen


def seen_on(screen):
    return screen.buffer.getvalue().decode()


def run_command(command):
    """A plain minrisk command runs in this process, since starting another takes seconds."""
    program, *arguments = shlex.split(command.replace("\\\n", ""), comments=True)
    if program == "minrisk" and not {"|", ">"} & set(arguments):
        with terminal() as screen, pytest.raises(SystemExit) as stop:
            app(arguments, prog_name="minrisk")
        status, printed = stop.value.code, seen_on(screen)
    else:
        result = subprocess.run(["bash", "-c", command], env=ENVIRONMENT, capture_output=True, text=True)
        status, printed = result.returncode, result.stdout + result.stderr
    assert status == int(command.partition("# exits with ")[2] or 0), f"{command}\n{printed}"
    return printed


def check_output(shown, printed):
    missing = [
        line for line in shown.splitlines() if not re.search(".*".join(map(re.escape, line.split("…"))), printed)
    ]
    assert missing == [], printed


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run_command(f"minrisk demo {shlex.quote(str(folder))}")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, demo, tmp_path, monkeypatch):
    if "spark-submit" in text_of(page):
        need(shutil.which("java") and find_spec("pyspark"), "Java and pyspark")
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    for language, title, body, output in BLOCK.findall(text_of(page)):
        assert language, f"A block of {page.name} names no language, so it would not run."
        if title and Path(title).exists():
            assert text_of(Path(title)) == body, f"{page.name} shows another {title} than the demo writes."
        elif title:
            Path(title).write_text(body, encoding="utf-8")
        elif language == "python":
            with terminal() as screen:
                exec(compile(body, page.name, "exec"), names)
            pyplot.close("all")
            check_output(output, seen_on(screen))
        elif language == "console":
            for command, shown in COMMAND.findall(body):
                check_output(shown, run_command(command))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text_of(page))):
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name} links to {path}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_no_table_has_a_bar_in_code():
    """GitHub needs a backslash before it, and the site would show that backslash."""
    rows = [line for page in PAGES for line in text_of(page).splitlines() if line.startswith("|")]
    assert [code for row in rows for code in re.findall("`[^`]*`", row) if "|" in code] == []


@pytest.mark.parametrize("contents", ["docs/index.md", "zensical.toml"])
def test_the_contents_list_every_page(contents):
    paths = [page.relative_to(DOCS).as_posix() for page in PAGES[1:] if page.name != "index.md"]
    assert [path for path in paths if path not in text_of(ROOT / contents)] == []


def test_the_reference_has_every_export():
    generated = re.findall(r"^::: minrisk\.(\w+)$", text_of(DOCS / "reference/python.md"), re.MULTILINE)
    assert sorted(generated) == sorted(dir(mr))


def test_the_reference_explains_every_key_of_the_summary():
    reference = text_of(DOCS / "reference/summary.md")
    assert [key for key in mr.Summary.model_fields if key != "profile" and f"`{key}`" not in reference] == []
