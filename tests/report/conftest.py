import shutil
from collections import defaultdict
from functools import cache

import pytest

import minrisk as mr
from tests.support import need


@pytest.fixture(scope="package")
def browser():
    """Gives a phone's browser in a language. Chromium starts once, and so does each language."""
    need(chromium := shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield cache(lambda locale: launched.new_context(viewport={"width": 390, "height": 800}, locale=locale))


@pytest.fixture
def locale():
    return "en-GB"


@pytest.fixture
def visit(browser, locale):
    """Opens a report on a phone's screen. Any console message, or further request, fails the test."""
    page, trouble, visited = browser(locale).new_page(), [], []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url.startswith(("data:", *visited)) or trouble.append(request.url))

    def visit(path):
        visited.append(path.as_uri())
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        return page

    yield visit
    page.close()
    assert not trouble


@pytest.fixture
def opened(visit, tmp_path):
    def open_report(policy, *rows, **options):
        mr.write_report(policy, tmp_path / "report.html", *rows, **options)
        return visit(tmp_path / "report.html")

    return open_report


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing takes most of a report's time. For tests of its figures, on problems whose charts others draw."""
    monkeypatch.setattr("minrisk.report.write.charts", lambda *arguments: defaultdict(list))
    monkeypatch.setattr("minrisk.report.textbook.drawn", lambda *arguments, salt: [])


@pytest.fixture
def no_slider(monkeypatch):
    """Each place of the slider is solved and drawn."""
    monkeypatch.setattr("minrisk.report.textbook._PRIORS", ())
