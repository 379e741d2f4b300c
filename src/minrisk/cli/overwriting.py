"""Refusing, before a command starts, an output that cannot be written or would replace another of its files."""

import os
import stat
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from inspect import unwrap
from pathlib import Path
from typing import IO, Any, NamedTuple, cast, get_args, get_type_hints

import typer

from minrisk.basics.errors import InputError

_OUTPUTS = {"--output", "--report"}
_FILE_METAVARS = {"FILE", "DATA"}


class _File(NamedTuple):
    name: str
    """Its flag and its path, for a message."""
    identity: Hashable | None
    """The same by any path or link. None for a device or a pipe, which holds nothing to lose."""
    is_written: bool


def check_files(context: typer.Context) -> None:
    """A parameter is a file if it is a `Path`, or its help calls it FILE or DATA. So a new flag needs no listing."""
    seen: dict[Hashable, _File] = {}
    for file in sorted(_files(context), key=lambda file: file.is_written):
        if file.identity is None:
            continue
        other = seen.setdefault(file.identity, file)
        if file.is_written and other is not file:
            raise InputError(f"{file.name} would overwrite {other.name}: they are one file. Write to another.")


def refuse_repeated_files(given: Sequence[Any]) -> None:
    """`given` has a parameter for each time that it was typed. The parser would keep the last, and drop the others."""
    for parameter in given:
        if parameter.metavar in _FILE_METAVARS and not parameter.multiple and given.count(parameter) > 1:
            raise InputError(f"{parameter.opts[0]} is given more than once, and takes one file. Give just one.")


def _files(context: typer.Context) -> Iterator[_File]:
    # Since Python 3.14, a wrapper such as Typer's does not inherit annotations that were assigned.
    types, prints_by_path = get_type_hints(unwrap(cast(Any, context.command.callback))), False
    for parameter in context.command.params:
        name, flag = str(parameter.name), parameter.opts[0]
        if parameter.metavar not in _FILE_METAVARS and not _holds_paths(types.get(name)):
            continue
        role, is_written = flag if flag.startswith("-") else str(parameter.metavar), flag in _OUTPUTS
        given = context.params[name]
        for path in map(str, filter(None, given if isinstance(given, list | tuple) else [given])):
            if is_written:
                _require_writable(Path(path))
                prints_by_path |= path == "/dev/stdout"
            if path == "-" and not is_written:
                yield _File("standard input", _stream_identity(sys.stdin), is_written=False)
            else:
                yield _File(f"{role} {path}", _path_identity(path), is_written)
    if not prints_by_path:
        yield _File("Standard output", _stream_identity(sys.stdout), is_written=True)


def _holds_paths(annotation: Any) -> bool:
    return annotation is Path or any(map(_holds_paths, get_args(annotation)))


def _path_identity(path: str) -> Hashable | None:
    # A writer takes `absent/../x` for `x`, and a pipe's path leads nowhere once it is resolved.
    real = os.path.realpath(path)
    for spelling in (path, real):
        with suppress(OSError):
            return _identity(Path(spelling).stat())
    # Many file systems ignore case.
    return real.casefold()


def _stream_identity(stream: IO[Any] | None) -> Hashable | None:
    try:
        return None if stream is None else _identity(os.fstat(stream.fileno()))
    except (OSError, ValueError):
        return None


def _identity(status: os.stat_result) -> Hashable | None:
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _require_writable(path: Path) -> None:
    is_folder = path.is_dir()
    if is_folder or not Path(os.path.realpath(path)).parent.is_dir():
        why = "it is a folder" if is_folder else f"there is no folder {path.parent}"
        raise InputError(f"Cannot write {path}: {why}. Give a file's name in a folder that exists.")
