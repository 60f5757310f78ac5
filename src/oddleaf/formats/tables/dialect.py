"""Reading a table from delimited text: finding its separator, and the line where it starts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import polars as pl

from oddleaf.errors import Location, count, note
from oddleaf.formats.files.limits import ROWS
from oddleaf.formats.tables.delimited import TITLE_ROWS, first_lines, split_rows, split_table
from oddleaf.formats.tables.header import IsHeader, note_rows_above, under_header
from oddleaf.formats.tables.table import Table
from oddleaf.formats.tables.writing import without_apostrophes

_SEPARATORS = "\t;,| "  # in order of preference
_HEAD_BYTES = 2**21
_PREAMBLE = re.compile(rb"(?:[ \t]*\n|#[ \t#][^\n]*\n|#\n|sep=.\n)*")
_COMMENT = re.compile(rb"\n# .*")
_WELL_QUOTED = rb'(?:[^"]++|(?<![^\t;,| \n])"(?:%s)*+"(?![^\t;,| \n]))*+'
_QUOTES_DOUBLED = re.compile(_WELL_QUOTED % rb'[^"]++|""')
_QUOTES_ESCAPED = re.compile(_WELL_QUOTED % rb'[^"\\]++|\\"?')


class Dialect(NamedTuple):
    """How a table lies in a text."""

    separator: str
    start: int
    """The offset of the header, or else of the first row."""
    has_header: bool
    commented: list[str] | None = None
    """The titles, if they stand in a comment above the rows, as NumPy writes them."""


def read_delimited(text: bytes, file: str, is_header: IsHeader, row_names: bool) -> Table:
    """The table in a text, under its header if it has one. See `under_header` for `row_names`."""
    text = with_doubled_quotes(text)
    separator, start, has_header, commented = dialect_of(text, is_header)
    where = Location(file, text.count(b"\n", 0, start) + 1)
    rows = text[start:] if has_header else _without_comments(text[start:], where)
    table = split_table(rows, separator, where, has_header).respelled(without_apostrophes).trimmed()
    if has_header:
        table = under_header(table, row_names)
        note_rows_above(table, split_rows(text[:start], separator) if start else [])
    elif commented is not None:
        header = (commented + [""] * table.width)[: table.width]
        table = replace(table, header=header, header_line=int(table.lines[0]) - 1, from_numpy=True)
    bare_na = rows.startswith(b'"') and "NA" in table.texts and b'"NA"' not in rows
    return replace(table, bare_na=bare_na)


def list_table(file: str, lines: Sequence[tuple[int, str]]) -> Table:
    """One column, from lines that are not to be split. Each is given with its number."""
    ROWS.require(len(lines), Location(file))
    cells = pl.Series([text for _, text in lines], dtype=pl.String)
    unquoted = cells.str.extract('^"(.*)"$').str.replace_all('""', '"').fill_null(cells)
    numbers = np.array([number for number, _ in lines], np.int32)
    table = Table.of(file, without_apostrophes(unquoted).to_frame(), numbers)
    return table.keep(~table.holds(0, ""))


def dialect_of(text: bytes, is_header: IsHeader) -> Dialect:
    """Tell the dialect from the first lines. The header is the first row that `is_header`."""
    head = _head(text, 0)
    preamble = _PREAMBLE.match(head)
    comments = preamble[0] if preamble else b""
    below = _head(text, len(comments))
    found = _header_in(below, len(comments), is_header)
    if found and not (comments and text.startswith(b"#", found.start)):
        return found
    likeliest = _likeliest_separator(below)
    for comment in reversed(comments.splitlines()):
        for separator, titles in _as_titles(comment, below, likeliest):
            if is_header(titles):
                return Dialect(separator, len(comments), False, titles)
    # A header may look like a comment, as when its first title is #.
    found = _header_in(head, 0, is_header) if comments else None
    return found or Dialect(likeliest, len(comments), False)


def with_doubled_quotes(text: bytes) -> bytes:
    """R's `write.table` puts a backslash before a quote in a cell, where CSV doubles the quote."""
    escapes = b'"' in text and b"\\" in text and b'\\"' in text  # single bytes are found faster
    if escapes and not _QUOTES_DOUBLED.fullmatch(text) and _QUOTES_ESCAPED.fullmatch(text):
        return text.replace(b'\\"', b'""')
    return text


def _head(text: bytes, start: int) -> bytes:
    """The first lines from an offset on, cut between characters if they are very long."""
    return first_lines(text[start : start + _HEAD_BYTES]).decode(errors="ignore").encode()


def _header_in(head: bytes, start: int, is_header: IsHeader) -> Dialect | None:
    """The earliest header under any separator, in the lines that begin at `start`."""
    found, in_table = [], set[int]()
    for separator in _SEPARATORS:
        rows = split_rows(head, separator) if separator.encode() in head or separator == " " else []
        for place, (line, row) in enumerate(rows[:TITLE_ROWS]):
            # A title in prose can hold the columns' names too, but is wider than the rows below.
            widest = max((len(cells) for _, cells in rows[place + 1 :]), default=len(row))
            is_prose = separator == " " and (len(row) > widest + 1 or line in in_table)
            if not is_prose and is_header(row):
                found.append((separator, line))
                break
        # So can instructions in a cell, which stand in a row as wide as the one above.
        in_table.update(own[0] for above, own in pairwise(rows) if len(own[1]) == len(above[1]) > 2)
        if found and (separator == "|" or found[-1][1] == 1):  # blanks are the last resort
            break
    if not found:
        return None
    separator, line = min(found, key=lambda option: option[1])
    return Dialect(separator, start + len(head) - len(head.split(b"\n", line - 1)[-1]), True)


def _as_titles(comment: bytes, below: bytes, likeliest: str) -> Iterator[tuple[str, list[str]]]:
    """The ways to read a comment as a title for each column, each with the rows' separator.

    People type the titles, so their separator need not be that of the rows.
    """
    text = comment.rpartition(b": ")[2].lstrip(b"# ") if comment.startswith(b"#") else b""
    first_row = below.partition(b"\n")[0]
    for own in _SEPARATORS:
        for (_, titles), separator in product(split_rows(text, own), (likeliest, own)):
            if [len(cells) for _, cells in split_rows(first_row, separator)] == [len(titles)]:
                yield separator, titles


def _likeliest_separator(head: bytes) -> str:
    """The first separator that splits most rows."""
    for separator in _SEPARATORS:
        rows = split_rows(head, separator)
        if 2 * sum(len(cells) > 1 for _, cells in rows) > len(rows):
            return separator
    return ","


def _without_comments(text: bytes, start: Location) -> bytes:
    """NumPy writes comments below its rows too, and joined files have some in between."""
    first = b"#" in text and _COMMENT.search(text)
    if not first:
        return text
    line = (start.line or 1) + text.count(b"\n", 0, first.end())
    text, n_lines = _COMMENT.subn(b"\n", text)
    message = f"left out {count(n_lines, 'line')} starting with #, as comments"
    note(message, Location(start.file, line))
    return text
