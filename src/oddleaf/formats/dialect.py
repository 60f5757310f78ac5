"""Finding a table in delimited text: its separator, its header, and its way with quotes."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddleaf.formats.cells import TITLE_ROWS, split_cells
from oddleaf.formats.sheet import Sheet

IsHeader = Callable[[list[str]], bool]

_SEPARATORS = "\t;,| "
_HEAD, _HEAD_BYTES = re.compile(rb"(?:[^\n]*\n?){1,200}"), 2**21
_PREAMBLE = re.compile(rb"(?:[ \t]*\n|#[ \t#][^\n]*\n|#\n|sep=.\n)*")
_WELL_QUOTED = rb'(?:[^"]++|(?<![^\t;,| \n])"(?:%s)*+"(?![^\t;,| \n]))*+'
_DOUBLED = re.compile(_WELL_QUOTED % rb'[^"]++|""')
_ESCAPED = re.compile(_WELL_QUOTED % rb'[^"\\]++|\\"?')


class Dialect(NamedTuple):
    separator: str
    start: int
    """The offset of the header, or else of the first row."""
    has_header: bool
    commented: list[str] | None = None
    """The titles, if they stand in a comment above the rows, as NumPy writes them."""


def dialect_of(sheet: Sheet, is_header: IsHeader) -> Dialect:
    """The header is the first early row that `is_header`; it may be absent."""
    if sheet.titled is not None:
        return Dialect(",", 0, sheet.titled)
    head, separators = _head(sheet.data, 0), _SEPARATORS if sheet.rows is None else ","
    comments = _matched(_PREAMBLE, head)
    separator, line = _find_header(head, separators, is_header)
    start = len(b"\n".join(head.split(b"\n")[: line - 1])) + (line > 1)
    if line and start >= len(comments):
        return Dialect(separator, start, True)
    below = _head(sheet.data, len(comments))
    likeliest = _likeliest_separator(below, separators)
    width = int(split_cells(below, likeliest).filled[:1].sum())
    for comment in reversed(comments.splitlines()):
        titles = _titles_in(comment, width, is_header)
        if titles is not None:
            return Dialect(likeliest, len(comments), False, titles)
    return Dialect(separator, start, True) if line else Dialect(likeliest, len(comments), False)


def with_doubled_quotes(data: bytes) -> bytes:
    """R's `write.table` puts a backslash before a quote in a cell, where CSV doubles the quote."""
    escapes = b'"' in data and b"\\" in data and b'\\"' in data  # single bytes are found faster
    if escapes and not _DOUBLED.fullmatch(data) and _ESCAPED.fullmatch(data):
        return data.replace(b'\\"', b'""')
    return data


def _head(data: bytes, start: int) -> bytes:
    return _matched(_HEAD, data[start : start + _HEAD_BYTES].decode(errors="ignore").encode())


def _matched(pattern: re.Pattern[bytes], data: bytes) -> bytes:
    found = pattern.match(data)
    return found[0] if found else b""


def _find_header(head: bytes, separators: str, is_header: IsHeader) -> tuple[str, int]:
    """The header's separator and line, or line 0."""
    found = []
    for separator in separators:
        cells = split_cells(head, separator)
        for place, row in enumerate(cells.rows(TITLE_ROWS)):
            # A title in prose can hold the columns' names too, but is wider than the rows below.
            below = cells.widths[place + 1 :]
            prose = separator == " " and len(below) > 0 and len(row) > below.max() + 1
            if not prose and is_header(row):
                found.append((separator, int(cells.lines[place])))
                break
        if found and (separator == "|" or found[-1][1] == 1):
            break
    return min(found, key=lambda option: option[1], default=("", 0))


def _titles_in(comment: bytes, width: int, is_header: IsHeader) -> list[str] | None:
    """The titles that end a comment. People type them, so with any separator."""
    for separator in _SEPARATORS if comment.startswith(b"#") else "":
        for row in split_cells(comment.lstrip(b"# "), separator).rows():
            titles = row[-width:] if separator == " " else row
            if is_header(titles):
                return titles
    return None


def _likeliest_separator(head: bytes, separators: str) -> str:
    """The first separator that splits most rows, blanks being the last resort."""
    for separator in separators:
        widths = split_cells(head, separator).widths
        if 2 * np.count_nonzero(widths > 1) > len(widths):
            return separator
    return ","
