"""Letting Ctrl-C and SIGTERM end a stream promptly and quietly."""

import io
import os
import select
import signal
import threading
from typing import Any, BinaryIO

_POLL_SECONDS = 0.1


def reclaim_interrupt() -> None:
    """Take Ctrl-C back from Polars, whose own handler prints a Rust panic if a Parquet stream is running."""
    if threading.current_thread() is threading.main_thread() and (handler := signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, handler)


def interruptible(stream: BinaryIO) -> BinaryIO:
    """A pipe is polled: a signal that comes between two reads, or to another thread, would not end a plain wait."""
    if os.name == "posix" and isinstance(stream, io.BufferedReader) and not stream.seekable():
        return io.BufferedReader(_Polled(stream.raw))
    return stream


class _Polled(io.RawIOBase):
    def __init__(self, raw: Any) -> None:
        self._raw = raw

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not select.select([self._raw], [], [], _POLL_SECONDS)[0]:
            pass
        return self._raw.readinto(buffer)
