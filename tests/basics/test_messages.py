import io
import sys
import threading

import pytest

import minrisk as mr
from minrisk.basics.progress import progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.shows_inner_bar = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "Comparing" in text:
            self.shows_inner_bar.set()
        return super().write(text)


def test_a_bar_shows_before_the_first_step_ends(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    with progress("Fitting", None), progress("Comparing", 5):
        assert terminal.shows_inner_bar.wait(60)


def test_a_warning_from_fit_points_at_the_caller():
    loss = mr.Loss({"a": {"a": 0, "b": 1}, "b": {"a": 1, "b": 0}, "never": {"a": 2, "b": 2}})
    with pytest.warns(mr.MinriskWarning) as caught:
        mr.fit(mr.MinRisk(loss), {"p": [0.1, 0.9]}, model=mr.Scores(proba={"b": "p"}))
    assert {warning.filename for warning in caught} == {__file__}
