"""The bytes of a file, and its text whatever the encoding."""

import codecs
import gzip
import os
import sys
import zlib
from pathlib import Path

from oddleaf.errors import InputError, Location, note

FilePath = str | os.PathLike[str]

_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"PAR1": "a Parquet file",
    b"\x93NUMPY": "a NumPy array",
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Loaded(os.PathLike[str]):
    """A file that is read once, as a pipe must be, and then looked at by several readers."""

    def __init__(self, path: FilePath) -> None:
        self._path, self.data = os.fspath(path), read_utf8(path)

    def __fspath__(self) -> str:
        return self._path


def name_of(path: FilePath) -> str:
    """The file's name in messages."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not a {type(path).__name__}")
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def read_utf8(path: FilePath) -> bytes:
    """The text of a file, or of standard input for "-", as UTF-8 with plain line ends."""
    if isinstance(path, Loaded):
        return path.data
    return decoded(read_bytes(path), Location(name_of(path)))


def read_bytes(path: FilePath) -> bytes:
    """The bytes of a file, or of standard input for "-"."""
    where = Location(name_of(path))
    try:
        return sys.stdin.buffer.read() if os.fspath(path) == "-" else Path(path).read_bytes()
    except FileNotFoundError:
        raise InputError("there is no such file; check the path", where) from None
    except OSError as error:
        raise InputError(f"cannot read it: {reason_of(error)}", where) from None


def decoded(data: bytes, where: Location) -> bytes:
    """A file's bytes as UTF-8 with plain line ends."""
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error):
            raise InputError("the gzip file is damaged or cut off; copy it again", where) from None
    data = _as_utf8(data, where).removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _as_utf8(data: bytes, where: Location) -> bytes:
    if data.startswith(b"PK\x03\x04") and data[30:42] == b"oddleaf.json":
        raise InputError("this is a model file, where a table or a tree is needed", where)
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start) and b"\0" in data:
            raise InputError(f"this is {kind}, not text; save it as CSV", where)
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    try:
        if encoding:
            data = data.decode(encoding).encode()
        if b"\0" in data:
            raise InputError("this is not a text file; save it as text in UTF-8", where)
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        line = Location(where.file, data.count(b"\n", 0, error.start) + 1)
        if encoding or not _is_windows_text(data):
            raise InputError(
                "the text is damaged or in an unknown encoding; use UTF-8", line
            ) from None
        note("not UTF-8, so read as Windows-1252; check accented names", line)
        return data.decode("cp1252").encode()
    return data


def _is_windows_text(data: bytes) -> bool:
    """Whether the bytes are Windows-1252, rather than UTF-8 with some damage."""
    if any(byte in data for byte in b"\x81\x8d\x8f\x90\x9d"):
        return False
    readable = data.decode(errors="ignore").encode()
    return len(readable) - len(readable.decode()) <= (len(data) - len(readable)) // 4


def reason_of(error: OSError) -> str:
    """The system's words for a failure, as part of a message."""
    return (error.strerror or str(error)).lower()
