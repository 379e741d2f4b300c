"""What several test modules need: the shared data, and tools that may be absent."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"


def need(present, what):
    """Skip without `what`, except in CI, where nothing may skip."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def shared(name):
    """The path of a file under ../shared, such as 'data/vowel.csv'."""
    need((SHARED / name).exists(), f"../shared/{name}")
    return SHARED / name
