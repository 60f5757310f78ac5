"""Delimited text to cells.

Polars alone gives no line numbers, reads a short row like one with empty cells, and cannot split at
runs of blanks. So one compiled pass settles quotes and separators, and Polars reads its output.
"""

from typing import NamedTuple

import numpy as np

from oddleaf.errors import InputError, Location
from oddleaf.kernels.arrays import Bytes, Ints
from oddleaf.kernels.jit import kernel

# Files are known to hold no NUL, and no carriage return after their line ends are made plain.
CELL_END, ROW_END = b"\0", b"\r"
_CELL_END, _ROW_END, _NEWLINE, _QUOTE, _SPACE, _TAB = CELL_END + ROW_END + b'\n" \t'


class Cells(NamedTuple):
    """The rows that hold anything, their cells unquoted and trimmed."""

    text: bytes
    lines: Ints
    widths: Ints
    """Each row's number of cells."""
    filled: Ints
    """The same, less the empty cells at the row's end."""
    open_quote: int
    """The line of a quote that never closes, or 0."""

    def rows(self) -> list[list[str]]:
        """The cells as lists, for a few rows."""
        rows = self.text.decode().split(ROW_END.decode())[:-1]
        return [row.split(CELL_END.decode()) for row in rows]

    def require_closed_quotes(self, file: str) -> None:
        """Refuse text in which a quote never closes."""
        if self.open_quote:
            cause = "a quote opens here and never closes; close or remove it"
            raise InputError(cause, Location(file, self.open_quote))


def split_cells(data: bytes, separator: str, first_line: int = 1) -> Cells:
    """Split UTF-8 text; the separator " " stands for any run of spaces and tabs."""
    raw = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8)
    text, lines, widths, filled, open_quote = _split(
        raw, ord(separator), first_line, data.count(b"\n") + 1
    )
    return Cells(text.tobytes(), lines, widths, filled, open_quote)


@kernel
def _split(
    data: Bytes, separator: int, line: int, most_rows: int
) -> tuple[Bytes, Ints, Ints, Ints, int]:
    text = np.empty(len(data) + 1, np.uint8)
    lines = np.empty(most_rows, np.int32)
    widths, filled = np.empty(most_rows, np.int32), np.empty(most_rows, np.int32)
    at, end, row, open_quote = 0, 0, 0, 0
    while at < len(data) and not open_quote:
        row_start, lines[row], widths[row], filled[row] = end, line, 0, 0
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
                    open_quote, filled[row] = opened, 0
                    break
                at += 1
            kept = end
            while data[at] != separator and data[at] != _NEWLINE:
                if data[at] == _TAB and separator == _SPACE:
                    break
                text[end] = data[at]
                end, at = end + 1, at + 1
                if text[end - 1] != _SPACE and text[end - 1] != _TAB:
                    kept = end
            text[kept], end = _CELL_END, kept + 1
            widths[row] += 1
            if kept > cell_start:
                filled[row] = widths[row]
            if data[at] == _NEWLINE:
                break
            at += 1
        at, line = at + 1, line + 1
        if filled[row]:
            text[end - 1] = _ROW_END
            row += 1
        else:
            end = row_start
    return text[:end], lines[:row], widths[:row], filled[:row], open_quote
