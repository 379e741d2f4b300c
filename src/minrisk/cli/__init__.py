"""The command line: arguments in, text out."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from typing import NoReturn

from minrisk.basics.atomic import is_closed_pipe
from minrisk.basics.errors import InfeasibleError, InputError, MinriskWarning


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exits with 2 on bad input, 3 on limits that cannot be met, and 4 on a check that fails."""
    # Loading the libraries makes many objects and no garbage; collecting among them costs a fifth of a short run.
    gc.set_threshold(100_000)
    # The work is spread over blocks of rows. BLAS's own threads would only spin, and take a core while libraries load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if (threads := os.environ.get("MINRISK_THREADS", "")).isdecimal() and int(threads):
        os.environ.setdefault("POLARS_MAX_THREADS", threads)
    from minrisk.cli.app import app

    # Unwinding lets a half-written file be removed.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results are often sent to a file, where a code page would garble the names in a query or a table.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    _print_once.cache_clear()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", MinriskWarning)
            warnings.showwarning = lambda message, *place, **more: _print_once(str(message))
            try:
                app(arguments, prog_name="minrisk")
            finally:
                sys.stdout.flush()
                gc.freeze()
    except (InputError, InfeasibleError) as error:
        _fail(str(error), 3 if isinstance(error, InfeasibleError) else 2)
    except MemoryError:
        _fail("Out of memory. Fit on a sample of the rows, or leave out options that read the whole input.", 1)
    except OSError as error:
        # Python flushes standard output once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not is_closed_pipe(error):
            _fail(f"{error}. Check that there is room for the output.", 2)
    sys.exit(0)


def _fail(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)


@cache
def _print_once(message: str) -> None:
    """Many batches may raise the same warning."""
    print(f"warning: {message}", file=sys.stderr)
