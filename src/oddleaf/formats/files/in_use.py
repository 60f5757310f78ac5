"""The files that the running command reads and writes, so that no result lands on one of them."""

import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from oddleaf.errors import InputError, Location

_Path = str | os.PathLike[str]


class _Files(NamedTuple):
    given: set[Hashable]
    """The inputs that the command line names one by one."""
    inputs: set[Hashable]
    results: set[Hashable]


_files = ContextVar[_Files | None]("files", default=None)


@contextmanager
def guarding(given: Iterable[_Path]) -> Iterator[None]:
    """Meanwhile, refuse to write to the given files, and to any that are read or protected."""
    named = set(map(_identity, given))
    before = _files.set(_Files(named, named.copy(), set()))
    try:
        yield
    finally:
        _files.reset(before)


def protect(paths: Iterable[_Path]) -> None:
    """Count some files among the inputs."""
    if files := _files.get():
        files.inputs.update(map(_identity, paths))


def is_given(path: _Path) -> bool:
    """Whether the command line names this file as an input of its own."""
    files = _files.get()
    return files is not None and _identity(path) in files.given


def require_no_input(path: _Path) -> None:
    """Refuse to write over an input, under whatever name or link."""
    if (files := _files.get()) and Path(path).is_file() and _identity(path) in files.inputs:
        cause = "this is also an input, or lies in a folder that is; write to another file"
        raise InputError(cause, Location(os.fspath(path)))


def reserve(path: _Path) -> None:
    """Refuse a second result for one place."""
    place = "-" if os.fspath(path) == "-" else _identity(path)
    if files := _files.get():
        if place in files.results:
            raise InputError("two results would go to the same place; give each a file of its own")
        files.results.add(place)


def _identity(path: _Path) -> Hashable:
    """What all names of one file share; "-" is the file behind standard input."""
    with suppress(OSError, ValueError):
        status = os.fstat(0) if os.fspath(path) == "-" else Path(path).stat()
        return status.st_dev, status.st_ino
    return os.path.realpath(path)
