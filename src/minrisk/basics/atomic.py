"""Writing a file so that it is either whole or untouched."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from minrisk.basics.errors import InputError


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose content takes the name `path` only if the block ends without an exception."""
    given = Path(path)
    final = given.resolve()
    # A name holds 255 bytes, and a character takes up to four.
    draft = final.with_name(f".{final.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        if given.exists() and not given.is_file():
            # A device or a named pipe must be written, not replaced.
            with given.open("wb") as stream:
                yield stream
            return
        try:
            with draft.open("xb") as stream:
                if final.exists():
                    shutil.copymode(final, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check that the folder exists, is writable and has room."
        ) from error


def is_closed_pipe(error: OSError) -> bool:
    """Windows calls it an invalid argument. It says the same of a bad file name, but then names the file."""
    on_windows = sys.platform == "win32"
    return isinstance(error, BrokenPipeError) or (on_windows and error.errno == errno.EINVAL and not error.filename)
