"""Delimited text to cells.

Polars gives no line numbers, reads a short row like one with empty cells, and cannot split at runs
of blanks. So a compiled pass splits one block of text while the cells of the last are numbered.
"""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, cycle
from typing import NamedTuple

import numpy as np
import polars as pl
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64

from oddleaf.errors import InputError, Location
from oddleaf.formats.files.limits import NAME_LENGTH, ROWS
from oddleaf.formats.tables.pool import Pool, Words
from oddleaf.kernels.arrays import Bytes, Ints
from oddleaf.kernels.jit import lean_kernel

TITLE_ROWS = 30
"""The header is among so many first rows."""
_NEWLINE, _QUOTE, _SPACE, _TAB = b'\n" \t'
_ONES = 0x0101010101010101
_SMALL, _BLOCK, _LONGEST_ROW = 2**19, 2**20, 2**26


class Cells(NamedTuple):
    """The rows that hold anything, their cells unquoted and trimmed."""

    texts: pl.Series
    """The distinct cells, the empty one first."""
    codes: Ints
    """Row after row, each cell's place in `texts`, up to the row's last cell that is filled."""
    lines: Ints
    widths: Ints
    """Each row's number of cells."""
    filled: Ints
    """The same, less the empty cells at the row's end."""
    open_quote: int = 0
    """The line of a quote that never closes, or 0."""

    def rows(self, most: int | None = None) -> list[list[str]]:
        """The cells as lists, for a few rows."""
        ends = np.cumsum(self.filled[:most]).tolist()
        cells = self.texts.gather(self.codes[: max(ends, default=0)]).to_list()
        return [
            cells[end - filled : end] + [""] * (width - filled)
            for end, filled, width in zip(ends, self.filled, self.widths, strict=False)
        ]


class _Block(NamedTuple):
    words: Words
    lines: Ints
    widths: Ints
    filled: Ints
    open_quote: int
    end: int
    next_line: int


def split_cells(data: bytes, separator: str, start: int = 0, file: str | None = None) -> Cells:
    """Split UTF-8 text from an offset on; the separator " " is any run of spaces and tabs."""
    line = data.count(b"\n", 0, start) + 1
    if len(data) - start <= _SMALL and b'"' not in data:
        return numbered(_plain_rows(data[start:].decode(), separator, line))
    pool, parts = Pool(), []
    for block in _blocks(data, ord(separator), start, Location(file, line)):
        codes = pool.numbers(block.words, int(block.filled.sum()))
        parts.append((codes, block.lines, block.widths, block.filled))
    codes, lines, widths, filled = map(np.concatenate, zip(*parts, strict=True))
    return Cells(pool.texts(), codes, lines, widths, filled, block.open_quote)


def numbered(rows: Iterable[tuple[int, list[str]]]) -> Cells:
    """The cells of rows that are split already, each given with its line."""
    kept, shapes = [], []
    for line, row in rows:
        width = len(row)
        while row and not row[-1]:
            row.pop()
        if row:
            kept += row
            shapes.append((line, width, len(row)))
    code = {text: place for place, text in enumerate(dict.fromkeys(chain([""], kept)))}
    codes = np.fromiter(map(code.__getitem__, kept), np.int32, len(kept))
    lines, widths, filled = np.array(shapes, np.int32).reshape(-1, 3).T.copy()
    return Cells(pl.Series(list(code)), codes, lines, widths, filled)


def _plain_rows(text: str, separator: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Short text without quotes takes less time than it does to load the kernels."""
    for number, line in enumerate(text.split("\n"), first):
        if separator == " ":
            yield number, re.findall(r"[^ \t]+", line)
        else:
            yield number, [cell.strip(" \t") for cell in line.split(separator)]


def _blocks(data: bytes, separator: int, start: int, where: Location) -> Iterator[_Block]:
    """The text in blocks of whole rows, split one ahead on another thread."""
    splitters = cycle([_Splitter(data, separator, where.file) for _ in range(2)])
    block, rows = next(splitters).block(start, where.line or 1), 0
    if len(block.lines) * len(data) > ROWS.most * block.end:
        ROWS.require(_filled_lines(data) - TITLE_ROWS, Location(where.file))
    with ThreadPoolExecutor(1) as helper:
        while block.end < len(data) and not block.open_quote:
            coming = helper.submit(next(splitters).block, block.end, block.next_line)
            rows += len(block.lines)
            ROWS.require(rows - TITLE_ROWS, Location(where.file))
            yield block
            block = coming.result()
    yield block


def _filled_lines(data: bytes) -> int:
    letters = np.frombuffer(data, np.uint8)
    ends = (letters[at : at + _BLOCK + 1] == _NEWLINE for at in range(0, len(data), _BLOCK))
    return sum(int(np.count_nonzero(part[1:] > part[:-1])) for part in ends)


class _Splitter:
    """Keeps the kernel's buffers, as fresh memory costs about as much as the splitting.

    A block's words are overwritten by the next.
    """

    def __init__(self, data: bytes, separator: int, file: str | None) -> None:
        self._data, self._separator, self._file = data, separator, file
        self._words, self._shapes = np.empty(0, np.int64), np.empty((3, 0), np.int32)

    def block(self, start: int, line: int) -> _Block:
        """The rows in about `_BLOCK` bytes from an offset; or the first, if that is longer."""
        size, longest = _BLOCK, max(_LONGEST_ROW, 16 * NAME_LENGTH.most)
        while True:
            end = self._data.find(b"\n", start + size) + 1 or len(self._data)
            if end - start > longest:
                cause = f"a row from here on is over {longest // 2**20:,} MB long"
                remedy = "look for an open quote, or missing line ends"
                raise InputError(f"{cause}; {remedy}", Location(self._file, line))
            block = self._between(start, end, line)
            if end == len(self._data):
                return block
            if block.end > start:
                return block._replace(open_quote=0)
            size *= 2

    def _between(self, start: int, end: int, line: int) -> _Block:
        text = np.frombuffer(self._data, np.uint8)[start:end]
        if not len(text) or text[-1] != _NEWLINE:
            text = np.frombuffer(text.tobytes() + b"\n", np.uint8)
        if len(text) >= len(self._words):
            self._words = np.empty(len(text) + _BLOCK, np.int64)
            self._shapes = np.empty((3, len(self._words)), np.int32)
        used, rows, done, line, open_quote = _split(
            text, self._separator, line, self._words.view(np.uint8), *self._shapes
        )
        words, (lines, widths, filled) = self._words[: used // 8], self._shapes[:, :rows].copy()
        return _Block(words, lines, widths, filled, open_quote, start + done, line)


@lean_kernel
def _split(
    data: Bytes, separator: int, line: int, text: Bytes, lines: Ints, widths: Ints, filled: Ints
) -> tuple[int, int, int, int, int]:
    """Write the cells to `text` as `Words`, up to the end or to a row whose quote stays open.

    Returns the bytes and rows written, the bytes read, the next line, and the open quote's line.
    """
    other_separator = _TAB if separator == _SPACE else separator
    at, used, row = 0, 0, 0
    while at < len(data):
        row_at, lines[row], end, kept, width, full = at, line, used, used, 0, 0
        while True:
            while data[at] == _SPACE or (data[at] == _TAB and separator != _TAB):
                at += 1
            if separator == _SPACE and data[at] == _NEWLINE:
                break
            cell_start = end
            if data[at] == _QUOTE:
                opened, at = line, at + 1
                while at < len(data) and not (data[at] == _QUOTE and data[at + 1] != _QUOTE):
                    line += data[at] == _NEWLINE
                    text[end] = data[at]
                    end, at = end + 1, at + 1 + (data[at] == _QUOTE)
                if at == len(data):
                    return used, row, row_at, int(lines[row]), opened
                at += 1
            bare_start, size = end, 8
            while size == 8:
                size = _copy_bare(data, at, text, end, separator, other_separator)
                at, end = at + size, end + size
            while end > bare_start and (text[end - 1] == _SPACE or text[end - 1] == _TAB):
                end -= 1
            for zero in range(8):
                text[uint64(end + zero)] = 0
            width += 1
            if end > cell_start:
                full, kept = width, (end | 7) + 1
            end = (end | 7) + 1
            if data[uint64(at)] == _NEWLINE:
                break
            at += 1
        widths[row], filled[row] = width, full
        at, line, used, row = at + 1, line + 1, kept, row + (full > 0)
    return used, row, at, line, 0


@lean_kernel
def _copy_bare(data: Bytes, at: int, text: Bytes, end: int, separator: int, other: int) -> int:
    """Copy up to eight bytes, and count those before a separator or the line's end."""
    word = np.int64(0)
    if at + 8 <= len(data):
        for place in range(8):  # compiled to one load
            word |= np.int64(data[uint64(at + place)]) << (8 * place)
    else:
        for place in range(len(data) - at):
            word |= np.int64(data[at + place]) << (8 * place)
    for place in range(8):
        text[uint64(end + place)] = (word >> (8 * place)) & 255
    stops = np.int64(0)
    for stop in (separator, other, _NEWLINE):
        differences = word ^ (stop * _ONES)
        stops |= (differences - _ONES) & ~differences & (_ONES << 7)
    return trailing_zeros(stops) >> 3
