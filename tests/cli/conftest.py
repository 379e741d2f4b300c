import shlex
import warnings

import pytest

import minrisk as mr
from minrisk.cli.app import app


@pytest.fixture
def run(capsys):
    def run(command, *paths):
        with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
            app([*shlex.split(command), *map(str, paths)], standalone_mode=False)
        return capsys.readouterr().out

    return run
