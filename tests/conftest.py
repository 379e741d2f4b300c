"""The tests that take most of the time are marked `slow`. The README's command leaves them out, and CI runs both."""

import gc
import os

import pytest

# The workers already fill the cores, and idle threads of these libraries spin.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# The libraries hold a million objects that never die, and each full collection would visit them all.
gc.set_threshold(50_000, 20, 100)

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
