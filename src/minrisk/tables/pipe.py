"""Waiting for a pipe in a way that a signal can end."""

import io
import os
import select
from typing import Any, BinaryIO

_POLL_SECONDS = 0.1


def interruptible(stream: BinaryIO) -> BinaryIO:
    """Once Polars is loaded, Ctrl-C restarts a blocked read or goes to another thread, and Python never sees it."""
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
