"""Finding a table in delimited text: its separator, its header, and its way with quotes."""

import re
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from oddleaf.formats.tables.cells import TITLE_ROWS, split_cells
from oddleaf.formats.tables.sheet import Sheet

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
    below = _head(sheet.data, len(comments))
    found = _header_in(below, len(comments), separators, is_header)
    if found and not (comments and below.startswith(b"#", found.start - len(comments))):
        return found
    likeliest = _likeliest_separator(below, separators)
    for comment in reversed(comments.splitlines()):
        for separator, titles in _as_titles(comment, below, likeliest):
            if is_header(titles):
                return Dialect(separator, len(comments), False, titles)
    # A header may look like a comment, as when its first title is #.
    found = _header_in(head, 0, separators, is_header) if comments else None
    return found or Dialect(likeliest, len(comments), False)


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


def _header_in(head: bytes, start: int, separators: str, is_header: IsHeader) -> Dialect | None:
    """The earliest header under any separator, in the lines that begin at `start`."""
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
    if not found:
        return None
    separator, line = min(found, key=lambda option: option[1])
    return Dialect(separator, start + len(head) - len(head.split(b"\n", line - 1)[-1]), True)


def _as_titles(comment: bytes, below: bytes, likeliest: str) -> Iterator[tuple[str, list[str]]]:
    """The ways to read a comment as a title for each column, and the columns' separator.

    People type the titles, so their separator need not be that of the rows.
    """
    text = comment.rpartition(b": ")[2].lstrip(b"# ") if comment.startswith(b"#") else b""
    first_row = below.partition(b"\n")[0]
    for own in _SEPARATORS:
        for titles, separator in product(split_cells(text, own).rows(), (likeliest, own)):
            if split_cells(first_row, separator).widths.tolist() == [len(titles)]:
                yield separator, titles


def _likeliest_separator(head: bytes, separators: str) -> str:
    """The first separator that splits most rows, blanks being the last resort."""
    for separator in separators:
        widths = split_cells(head, separator).widths
        if 2 * np.count_nonzero(widths > 1) > len(widths):
            return separator
    return ","
