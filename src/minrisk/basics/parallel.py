"""Working through rows in cache-sized blocks, on every core."""

import os
import sys
from collections import deque
from collections.abc import Callable
from contextlib import ContextDecorator, ExitStack
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event, Lock, Semaphore, Thread
from typing import Any, TypeVar

import numpy as np

from minrisk.basics.errors import InputError

T = TypeVar("T")

_BLOCK_VALUES = 2**18
# Each thread holds a few blocks, so this bounds the extra memory on a large machine.
_MOST_THREADS = 8
_FEW_ROWS = 512
_POLL_SECONDS = 0.1
_all_cores = Lock()
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)
"""In a thread of ours: set once nobody waits for its work."""


def block_rows(width: int) -> int:
    """How many rows make a block when the work holds `width` numbers per row."""
    return min(max(_BLOCK_VALUES // max(width, 1), 64), 65_536)


def map_blocks(work: Callable[[int, int], T], rows: int, size: int) -> list[T]:
    """`work(start, stop)` for each block, in order. The first block to fail, in that order, raises."""
    if rows <= min(size, _FEW_ROWS):
        return [work(0, rows)]
    _keep_heap()
    spans = [(start, min(start + size, rows)) for start in range(0, rows, size)]
    threads = min(thread_count(), len(spans) // 2)
    with one_blas_thread:
        if threads < 2 or not _all_cores.acquire(blocking=False):
            return [_unless_abandoned(work, span) for span in spans]
        try:
            return _in_threads(work, spans, threads)
        finally:
            _all_cores.release()


def thread_count() -> int:
    """MINRISK_THREADS, or else one for each core that we may use, up to 8."""
    if not (setting := os.environ.get("MINRISK_THREADS", "").strip()):
        return min(_cores(), _MOST_THREADS)
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"MINRISK_THREADS is {setting!r}. Set it to a whole number, 1 or more, or unset it.")
    return int(setting)


def _in_threads(work: Callable[[int, int], T], spans: list[tuple[int, int]], count: int) -> list[T]:
    """A pool of threads would make Ctrl-C wait for the blocks under way, and a block may be a whole model's fit."""
    waiting, abandoned, ended = deque(enumerate(spans)), Event(), Semaphore(0)
    results: dict[int, T] = {}
    failures: dict[int, BaseException] = {}

    def take_blocks() -> None:
        _abandoned.set(abandoned)
        while not failures:
            try:
                number, span = waiting.popleft()
            except IndexError:
                break
            try:
                results[number] = _unless_abandoned(work, span)
            except BaseException as failure:
                failures[number] = failure
        ended.release()

    try:
        for _ in range(count):
            Thread(target=copy_context().run, args=[take_blocks], daemon=True).start()
        for _ in range(count):
            # A wait without an end is deaf to Ctrl-C on Windows, and to a signal that reaches another thread.
            while not ended.acquire(timeout=_POLL_SECONDS):
                pass
    finally:
        abandoned.set()
    if failures:
        raise failures[min(failures)]
    return [results[number] for number in range(len(spans))]


def _unless_abandoned(work: Callable[[int, int], T], span: tuple[int, int]) -> T:
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise KeyboardInterrupt
    return work(*span)


class _OneBlasThread(ContextDecorator):
    """BLAS's own threads gain nothing on a block, and on a busy machine wait for each other a hundred times as long.

    The count belongs to the process, so the first caller in sets it and the last one out restores it.
    """

    def __init__(self) -> None:
        self._lock, self._callers, self._limit = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit.enter_context(_libraries("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"))
            self._callers += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.close()


one_blas_thread = _OneBlasThread()


@cache
def _keep_heap() -> None:
    """Having freed one large block, glibc keeps smaller ones for reuse. Else half our time goes to page faults."""
    np.empty(30 * 2**20, np.uint8)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _libraries(with_scipy: bool) -> Any:
    """SciPy brings a BLAS of its own, so the list is made again once that is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
