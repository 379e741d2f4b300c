"""The extra `fast`: whether a piece of work should go to the kernels that Numba compiles."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from minrisk.basics.errors import InputError, warn

GROVE_TREES = 64
"""Boosted trees are evaluated so many at a time, with or without the kernel."""

_START_UP_SECONDS = 1.0
"""About what importing Numba and reading a kernel from its cache take."""


class _Switch:
    """NumPy does the work until compiling would have saved its own start-up. So waiting at most doubles that cost."""

    def __init__(self) -> None:
        self._forgone = 0.0

    def is_on(self, saving: float) -> bool:
        """For work that a kernel would do about `saving` seconds sooner."""
        self._forgone += saving
        setting = os.environ.get("MINRISK_FAST", "").strip()
        if setting not in ("", "0", "1"):
            raise InputError(f"MINRISK_FAST is {setting!r}. Set it to 0 (never compile) or 1 (always), or unset it.")
        if setting == "0" or (not setting and self._forgone < _START_UP_SECONDS):
            return False
        works = _numba_works()
        if setting and not works:
            raise InputError("MINRISK_FAST is 1, which needs Numba. Install the extra 'fast', or unset it.")
        # NUMBA_DISABLE_JIT runs kernels as Python, which ours are not.
        return works and not import_module("numba").config.DISABLE_JIT


switch = _Switch()


@cache
def kernels(name: str) -> Any:
    """One of this package's modules, which import Numba."""
    return import_module(f"{__name__}.{name}")


@cache
def _numba_works() -> bool:
    if find_spec("numba") is None:
        return False
    try:
        import_module("numba")
    except ImportError as error:
        # Numba refuses a NumPy newer than it knows.
        warn(f"Numba is installed but cannot start ({error}). The actions are the same without it, and slower.")
        return False
    return True
