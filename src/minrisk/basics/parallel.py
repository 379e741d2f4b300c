"""Working through rows in cache-sized blocks, on every core."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_BLOCK_VALUES = 2**18
# Each thread holds a few blocks, so this bounds the extra memory on a large machine.
_MOST_THREADS = 8
_FEW_ROWS = 512
_all_cores = Lock()


def block_rows(width: int) -> int:
    """How many rows make a block when the work holds `width` numbers per row."""
    return min(max(_BLOCK_VALUES // max(width, 1), 64), 65_536)


def map_blocks(work: Callable[[int, int], T], rows: int, size: int) -> list[T]:
    """`work(start, stop)` for each block, in order. The first block to fail, in that order, raises."""
    if rows <= min(size, _FEW_ROWS):
        return [work(0, rows)]
    _keep_heap()
    spans = [(start, min(start + size, rows)) for start in range(0, rows, size)]
    threads = min(_cores(), _MOST_THREADS, len(spans) // 2)
    with one_blas_thread:
        if threads < 2 or not _all_cores.acquire(blocking=False):
            return [work(*span) for span in spans]
        try:
            run = -(-len(spans) // (8 * threads))
            runs = [spans[first : first + run] for first in range(0, len(spans), run)]
            with ThreadPoolExecutor(threads) as pool:
                done = pool.map(lambda some: [work(*span) for span in some], runs)
                return [result for results in done for result in results]
        finally:
            _all_cores.release()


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
