"""The tests that take most of the time are marked `slow`. The README's command leaves them out, and CI runs both."""

import pytest

SLOW_FILES = (
    "tests/estimator/test_conformance.py",
    "tests/evidence/test_damage.py",
    "tests/learn/test_real_data.py",
    "tests/report/test_browser.py",
    "tests/report/test_owner.py",
    "tests/solver/test_guarantee.py",
    "tests/solver/test_stated_guarantee.py",
    "tests/test_docs.py::test_examples_run",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        on_spark = any(mark.args == ("spark",) for mark in item.iter_markers("xdist_group"))
        if on_spark or item.nodeid.startswith(SLOW_FILES):
            item.add_marker(pytest.mark.slow)
