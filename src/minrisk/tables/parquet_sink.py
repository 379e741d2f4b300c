"""Pushing batches into one Parquet file. Polars only pulls them, so it runs in a thread, behind a short queue."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import Empty, Full, Queue
from threading import Event
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from minrisk.tables.interrupts import reclaim_interrupt

_POLL_SECONDS = 0.01


class _Guarded(io.RawIOBase):
    """Keeps failures from Polars, whose threads would outlive a failed query and could abort Python as it exits."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.error: OSError | None = None
        self.abandoned = Event()

    def write(self, data: Any) -> int:
        # Dropping the rest leaves a file that stopped short without its footer.
        if self.error is None and not self.abandoned.is_set():
            try:
                return self._stream.write(data)
            except OSError as error:
                self.error = error
        return len(data)


@contextmanager
def parquet_sink(stream: BinaryIO) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yields `push(frame)`. The first frame sets the schema."""
    reclaim_interrupt()
    waiting: Queue[pl.DataFrame | None] = Queue(maxsize=1)
    guarded: Any = _Guarded(stream)
    job: Future[None] | None = None

    def frames(*_: object) -> Iterator[pl.DataFrame]:
        while not guarded.abandoned.is_set():
            with suppress(Empty):
                if (frame := waiting.get(timeout=_POLL_SECONDS)) is None:
                    return
                yield frame

    def sink(schema: pl.Schema) -> None:
        register_io_source(frames, schema=schema).sink_parquet(guarded, compression="snappy")

    def push(frame: pl.DataFrame | None) -> None:
        nonlocal job
        if job is None and frame is not None:
            job = pool.submit(sink, frame.schema)
        while job is not None and not job.done():
            with suppress(Full):
                waiting.put(frame, timeout=_POLL_SECONDS)
                break
        if job is not None and (frame is None or job.done()):
            job.result()
        if guarded.error is not None:
            raise guarded.error

    with ThreadPoolExecutor(1) as pool:
        try:
            yield push
            push(None)
        finally:
            guarded.abandoned.set()
