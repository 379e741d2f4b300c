"""A progress bar on standard error, shown only on a terminal and only for work that takes a while."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from threading import Timer
from typing import Any

_QUIET_SECONDS = 0.5
_display: ContextVar[Any] = ContextVar("display", default=None)


@contextmanager
def progress(description: str | None, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yields `advance(amount)`. A total of None shows activity without an end. A bar within another goes below it.

    Without a description, nothing is shown.
    """
    if description is None or sys.stderr is None or not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.markup import escape

    with ExitStack() as stack:
        display = _display.get() or stack.enter_context(_new_display())
        task = display.add_task(escape(description), total=total)
        stack.callback(display.remove_task, task)
        yield lambda amount: display.advance(task, amount)


@contextmanager
def _new_display() -> Iterator[Any]:
    from rich.console import Console
    from rich.progress import Progress

    display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
    # The first step of the work may be long, so the bar does not wait for it.
    timer, token = Timer(_QUIET_SECONDS, display.start), _display.set(display)
    timer.start()
    try:
        yield display
    finally:
        _display.reset(token)
        timer.cancel()
        timer.join()
        if display.live.is_started:
            display.stop()
