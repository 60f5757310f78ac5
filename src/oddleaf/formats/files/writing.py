"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from oddleaf.errors import InputError, Location
from oddleaf.formats.files.reading import FilePath, reason_of

_drafts: set[Path] = set()
_drafting = threading.Lock()


def check_writable(path: FilePath) -> None:
    """Refuse an output path that cannot work, before any time is spent."""
    target, where = Path(path), Location(os.fspath(path))
    if target.is_dir():
        raise InputError("this is a folder; name a file to write", where)
    if not target.parent.is_dir():
        raise InputError("cannot write it: its folder does not exist; create that first", where)
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError("cannot write it: permission denied; choose another place", where)


@contextmanager
def writing(path: FilePath) -> Iterator[BinaryIO]:
    """A stream that replaces the file only once it is complete; "-" is standard output."""
    if os.fspath(path) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        target = Path(path)
        # A device or a pipe cannot be replaced.
        special = target.exists() and not target.is_file()
        with target.open("wb") if special else _replacing(target.resolve()) as stream:
            yield stream
    except OSError as error:
        raise InputError(
            f"cannot write it: {reason_of(error)}", Location(os.fspath(path))
        ) from None


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".oddleaf-{secrets.token_hex(6)}.tmp")
    try:
        with _drafting:
            _drafts.add(draft)
            stream = draft.open("xb")
        with stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        with _drafting:
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def abandon_drafts() -> None:
    """Remove the unfinished files and allow no new one, in a process that is about to end."""
    _drafting.acquire()
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()
