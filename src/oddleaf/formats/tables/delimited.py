"""Splitting delimited text into cells.

Polars splits the text, but is told nothing of quotes, since it would refuse what people type: a
quote inside a bare cell (5" disk), or blanks around a quoted one. So separators and line ends
inside quotes are first hidden behind a NUL, which no text holds, and each distinct cell is unquoted
afterwards. The separator " " stands for any run of spaces and tabs.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from oddleaf.errors import InputError, Location
from oddleaf.formats.files.limits import COLUMNS, require_shape
from oddleaf.formats.tables.table import LINE, Table, line_numbers

TITLE_ROWS = 30
"""The header is among so many first rows."""
Row = tuple[int, list[str]]
"""A row's line and its cells."""

_HIDDEN = {"\n": "\0n", "\t": "\0t", " ": "\0b", ",": "\0c", ";": "\0s", "|": "\0p"}
_FIRST_LINES = re.compile(rb"(?:[^\n]*\n?){1,200}")


def first_lines(text: bytes, start: int = 0) -> bytes:
    """The lines from an offset on that are enough to tell how a table is laid out."""
    found = _FIRST_LINES.match(text, start)
    return found[0] if found else b""


def split_rows(text: bytes, separator: str) -> list[Row]:
    """The rows of a short text that hold anything. They end where a quote stays open."""
    lines = _with_filled(_measured(_one_row_a_line(text, separator), separator), separator)
    cells = lines["text"].str.split(separator).explode()
    unquoted, ends = _unquoted(cells).to_list(), lines["cells"].cum_sum()
    rows = zip(lines[LINE], lines["cells"], ends, strict=True)
    return [(line, unquoted[end - width : end]) for line, width, end in rows]


def split_table(text: bytes, separator: str, start: Location, has_header: bool) -> Table:
    """All rows of a text, which lies at `start` in its file. Its header, if any, is the first."""
    file, first_line = start.file or "", start.line or 1
    text = _one_row_a_line(text, separator, start)
    width = _expected_width(text, separator, has_header)
    if text.startswith(b"x^"):  # which Polars would take for the mark of zlib
        text, first_line = b"\n" + text, first_line - 1
    COLUMNS.require(width, start)
    cells = pl.scan_csv(
        text,
        has_header=False,
        separator=separator,
        quote_char=None,
        schema=dict.fromkeys(map(str, range(width)), pl.String),
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    n_rows = cells.select(pl.len()).collect().item()
    require_shape(n_rows - TITLE_ROWS, width, Location(file))
    table = Table.of(file, cells, line_numbers(n_rows, first_line))
    # Polars cuts long rows without a word, and gives null for an empty cell as for a missing one.
    has_nulls = any(column.has_nulls() for column in table.frame)
    if has_nulls or _count(text, separator) != n_rows * (width - 1) or b"\0" in text:
        table = _as_measured(table, _measured(text, separator, first_line)[:n_rows], separator)
    return table.respelled(_unquoted)


def _as_measured(table: Table, rows: pl.DataFrame, separator: str) -> Table:
    """The table with its rows' true lines and lengths. A row that is too long is refused."""
    long = _with_filled(rows.filter(pl.col("cells") > table.width), separator)
    if len(long := long.filter(pl.col("filled") > table.width)):
        raise too_wide(long["filled"][0], table.width, Location(table.file, long[LINE][0]))
    columns = [
        table.cells(place).zip_with(rows["cells"] > place, column)
        for place, column in enumerate(table.frame.drop(LINE))
        if column.has_nulls()
    ]
    return replace(table, frame=table.frame.with_columns(*columns, rows[LINE]))


def too_wide(found: int, expected: int, where: Location) -> InputError:
    """The error for a row with more cells than the table has columns."""
    cause = f"the row has {found} cells where {expected} are expected"
    return InputError(f"{cause}; put a name that holds the separator in double quotes", where)


def _one_row_a_line(text: bytes, separator: str, start: Location | None = None) -> bytes:
    """The text with line ends only between rows, and single separators only between cells.

    A quote that never closes is an error if the text's `start` is given, and else ends the text.
    """
    if b'"' in text:
        text = _hide_in_quotes(text, separator, start)
    if separator == " ":
        text = text.replace(b"\t", b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        text = text.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
    return text


def _hide_in_quotes(text: bytes, separator: str, start: Location | None) -> bytes:
    """The text with the separators and line ends in quoted cells replaced as `_HIDDEN` says."""
    marks = "\n \t" if separator == " " else "\n" + separator
    blanks = {" ": "", "\t": " *"}.get(separator, "[ \t]*")
    # Most quotes hold no mark, and Polars finds that out many times as fast as `re`.
    holds_mark = f'(?:^|[{marks}]){blanks}"(?:[^"{marks}]|"")*(?:[{marks}]|$)'
    if not pl.Series([text]).cast(pl.String).str.contains(holds_mark).item():
        return text
    # After a mark, a cell whose quotes hold another mark; and its closing quote, if it has one.
    pattern = f'([{marks}])({blanks}"(?:[^"{marks}]++|"")*+[{marks}](?:[^"]++|"")*+)("?)'
    pieces = re.split(pattern.encode(), b"\n%s\n" % text)
    if not pieces[-2] and start:
        line = (start.line or 1) + sum(piece.count(b"\n") for piece in pieces[:-3]) - 1
        cause = "a quote opens here and never closes; close or remove it"
        raise InputError(cause, Location(start.file, line))
    if not pieces[-2]:
        pieces[-3:] = b"", b"", b"\n"
    cells = b"\xff".join(pieces[2::4])  # no UTF-8 text has this byte
    for mark in marks:
        cells = cells.replace(mark.encode(), _HIDDEN[mark].encode())
    pieces[2::4] = cells.split(b"\xff")
    return b"".join(pieces)[1:-1]


def _unquoted(cells: pl.Series) -> pl.Series:
    """The cells without the blanks and quotes around them, and with nothing hidden."""
    cells = cells.str.strip_chars(" \t")
    if not cells.str.starts_with('"').any():
        return cells
    inside, after = cells.str.extract_groups(r'^"((?:[^"]|"")*)"(.*)').struct.unnest()
    inside = inside.str.replace_many([*_HIDDEN.values(), '""'], [*_HIDDEN, '"'])
    return (inside + after).fill_null(cells)


def _measured(text: bytes, separator: str, first_line: int = 1) -> pl.DataFrame:
    """Each row's text, its line, and its number of cells."""
    rows = pl.Series("text", [text]).cast(pl.String).str.split("\n").explode().to_frame()
    breaks = pl.col("text").str.count_matches(_HIDDEN["\n"], literal=True)
    return rows.with_columns(
        (first_line + pl.row_index() + breaks.cum_sum() - breaks).cast(pl.Int32).alias(LINE),
        cells=pl.col("text").str.count_matches(separator, literal=True) + 1,
    )


def _with_filled(rows: pl.DataFrame, separator: str) -> pl.DataFrame:
    """The measured rows that hold anything, with the number of cells up to the last filled one."""
    kept = pl.col("text").str.replace(f'(?:(?:^|[{separator}])[ \t]*(?:""[ \t]*)?)+$', "")
    filled = kept.str.count_matches(separator, literal=True) + 1
    return rows.filter(kept != "").with_columns(filled=filled)


def _expected_width(text: bytes, separator: str, has_header: bool) -> int:
    """As many columns as the header has, or else as most of the first rows fill."""
    first_cell = re.search(b'[^\n \t"%s]' % separator.encode(), text)
    start = text.rfind(b"\n", 0, first_cell.start()) + 1 if first_cell else 0
    rows = _with_filled(_measured(first_lines(text, start), separator), separator)
    filled = rows["filled"].to_list() or [1]
    [(usual, _)] = Counter(filled[has_header:] or filled).most_common(1)
    if has_header:  # R writes no title over its row names
        return usual if usual == filled[0] + 1 else int(rows["cells"][0])
    # An unknown header may have titles over columns that most rows leave empty.
    return max(usual, filled[0]) if (rows["cells"] >= filled[0]).mean() == 1 else usual


def _count(text: bytes, separator: str) -> int:
    """`text.count`, several times as fast."""
    letters = np.frombuffer(text, np.uint8)
    pieces = np.array_split(letters, len(text) // 2**18 + 1)
    return sum(int(np.count_nonzero(piece == ord(separator))) for piece in pieces)
