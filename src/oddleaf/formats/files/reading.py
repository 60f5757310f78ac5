"""The bytes of a file, and its text whatever the encoding."""

import codecs
import gzip
import io
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from oddleaf.errors import InputError, Location, note
from oddleaf.formats.files.limits import BYTES

FilePath = str | os.PathLike[str]

ZIP, PARQUET, NPY = b"PK\x03\x04", b"PAR1", b"\x93NUMPY"
_GZIP = b"\x1f\x8b"
_NOT_TEXT = {
    ZIP: "a workbook or a zip archive, where text is needed",
    PARQUET: "a Parquet file, where text is needed",
    NPY: "a NumPy array, where text is needed",
    b"\xd0\xcf\x11\xe0": "an old or locked workbook; save it as CSV, or as xlsx with no password",
}
_PACKED = re.compile(rb"BZh\d1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_RETURNS_IN_QUOTES_ONLY = re.compile(rb'(?:[^"\r]++|"[^"]*+")*+')
_CHUNK, _IN_MEMORY = 2**20, 2**27


def name_of(path: FilePath) -> str:
    """The file's name in messages."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not a {type(path).__name__}")
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def read_utf8(path: FilePath) -> bytes:
    """The text of a file, or of standard input for "-", as UTF-8 with plain line ends."""
    where = Location(name_of(path))
    if isinstance(path, Loaded):
        return path.data if path.is_text else decoded(path.data, where)
    return decoded(read_bytes(path), where)


def read_bytes(path: FilePath) -> bytes:
    """The bytes of a file, or of standard input for "-"."""
    where, piped = Location(name_of(path)), os.fspath(path) == "-"
    if piped and sys.stdin is None:
        raise InputError("it is closed; name a file", where)
    try:
        if not piped and Path(path).is_file():
            BYTES.require(Path(path).stat().st_size, where)
            return Path(path).read_bytes()
        # A stream may never end, so what it has sent waits on disk.
        with (
            nullcontext(sys.stdin.buffer) if piped else Path(path).open("rb") as stream,
            SpooledTemporaryFile(_IN_MEMORY) as spool,
        ):
            for chunk in _of_known_kind(chunks_of(stream, where), where):
                spool.write(chunk)
            spool.seek(0)
            return spool.read()
    except FileNotFoundError:
        raise InputError("there is no such file; check the path", where) from None
    except OSError as error:
        raise InputError(f"cannot read it: {reason_of(error)}", where) from None


def chunks_of(stream: IO[bytes] | gzip.GzipFile, where: Location) -> Iterator[bytes]:
    """A stream piece by piece, up to the limit on a file's size."""
    size = 0
    for chunk in iter(partial(stream.read, _CHUNK), b""):
        size += len(chunk)
        BYTES.require(size, where)
        yield chunk


def _of_known_kind(chunks: Iterator[bytes], where: Location) -> Iterator[bytes]:
    """The same chunks, unless the first shows that no reader will take them."""
    first = next(chunks, b"")
    if b"\0" in first and not first.startswith((_GZIP, ZIP, PARQUET, NPY, *_MARKS)):
        _as_utf8(first, where)
    return chain([first], chunks)


def _stated_size(data: bytes) -> int:
    """The size at a gzip file's end, as far as its start bears it out: the end may be cut off."""
    start = data[: 2**14]
    foreseen = len(zlib.decompressobj(31).decompress(start)) * len(data) // len(start)
    return min(foreseen, int.from_bytes(data[-4:], "little"))


def unpacked(data: bytes, where: Location) -> bytes:
    """The content of a gzip file; other bytes as they are."""
    if not data.startswith(_GZIP):
        return data
    try:
        BYTES.require(_stated_size(data), where)
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream, io.BytesIO() as content:
            for chunk in _of_known_kind(chunks_of(stream, where), where):
                if content.tell() < _IN_MEMORY:
                    content.write(chunk)
            # The rest of a large file is kept only once it is known to be within the limit.
            stream.seek(content.tell())
            shutil.copyfileobj(stream, content, _CHUNK)
            return content.getvalue()
    except (OSError, EOFError, zlib.error):
        raise InputError("the gzip file is damaged or cut off; copy it again", where) from None


def decoded(data: bytes, where: Location) -> bytes:
    """A file's bytes as UTF-8 with plain line ends."""
    data = _as_utf8(unpacked(data, where), where)
    if b"\r" not in data or _RETURNS_IN_QUOTES_ONLY.fullmatch(data):
        return data
    if not re.search(rb"\r[^\n]", data):  # a single byte is removed much faster
        return data.replace(b"\r", b"")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _as_utf8(data: bytes, where: Location) -> bytes:
    _refuse_other_formats(data, where)
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    try:
        if encoding:
            data = data.decode(encoding).encode()
        if b"\0" in data:
            line = Location(where.file, data.count(b"\n", 0, data.find(b"\0")) + 1)
            raise InputError("this is not a text file, as it holds a NUL; save it as UTF-8", line)
        if data.isascii():
            return data
        data.decode()
    except UnicodeDecodeError as error:
        # Excel's CSV for the Macintosh has its line ends and its own encoding.
        mac = data.count(b"\r") > 1 >= data.count(b"\n")
        line = Location(where.file, data.count(b"\r" if mac else b"\n", 0, error.start) + 1)
        if encoding or not (mac or _is_windows_text(data)):
            raise InputError(
                "the text is damaged or in an unknown encoding; use UTF-8", line
            ) from None
        legacy = "Mac-Roman" if mac else "Windows-1252"
        note(f"not UTF-8, so read as {legacy}; check accented names", line)
        return data.decode(legacy).encode()
    if data.startswith(codecs.BOM_UTF8):  # files that were joined have a mark each
        return data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return data


def _refuse_other_formats(data: bytes, where: Location) -> None:
    if is_model(data):
        raise InputError("this is a model file, where a table or a tree is needed", where)
    if _PACKED.match(data):
        raise InputError("it is packed with bzip2, xz or zstd; unpack it, or use gzip", where)
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start) and b"\0" in data:
            raise InputError(f"this is {kind}", where)


def is_model(data: bytes) -> bool:
    """Whether the bytes are those of a model file."""
    return data.startswith(ZIP) and data[30:42] == b"oddleaf.json"


def _is_windows_text(data: bytes) -> bool:
    """Whether the bytes are Windows-1252, rather than UTF-8 with some damage."""
    if any(byte in data for byte in b"\x81\x8d\x8f\x90\x9d"):
        return False
    readable = data.decode(errors="ignore").encode()
    return len(readable) - len(readable.decode()) <= (len(data) - len(readable)) // 4


def reason_of(error: OSError) -> str:
    """The system's words for a failure, as part of a message."""
    return (error.strerror or str(error)).lower()


class Loaded(os.PathLike[str]):
    """A file that is read once, as a pipe must be, and then looked at by several readers."""

    def __init__(self, path: FilePath) -> None:
        where, self._path = Location(name_of(path)), os.fspath(path)
        data = unpacked(read_bytes(path), where)
        binary = data.startswith((ZIP, PARQUET, NPY)) and b"\0" in data
        self.is_text = not binary or is_model(data)
        self.data = decoded(data, where) if self.is_text else data
        """The file's text; or if it is a workbook, a Parquet file or an array, its bytes."""

    def __fspath__(self) -> str:
        return self._path
