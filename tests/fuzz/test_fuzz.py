"""The first cases of `python -m tests.fuzz`, in a process of their own so that its caps do not bind the other tests."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="the caps on time and memory are Linux's")
def test_damaged_input_works_or_is_clearly_refused():
    command = [sys.executable, "-m", "tests.fuzz", "--cases", "300"]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    # Damage that was always refused, or never, would test little.
    assert len(re.findall(r": [1-9]\d* accepted, [1-9]\d* refused, 0 faults", finished.stdout)) == 7, finished.stdout
