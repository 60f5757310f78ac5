"""Excel workbooks."""

import html
import io
import re
import zipfile
from collections.abc import Iterator

import fastexcel
import numpy as np
import polars as pl

from oddleaf.errors import InputError, Location, note, quoted, some
from oddleaf.formats.files.limits import BYTES
from oddleaf.formats.files.reading import chunks_of
from oddleaf.formats.tables.sheet import Sheet, as_sheet
from oddleaf.formats.tables.typed import as_text

_FILLED_CELL = re.compile(rb"""[<:]c [^>]*?\br=["']([A-Z]+)(\d+)[^>]*+(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")
# Libraries that write formulas leave their results empty or 0, and ask that they be computed.
_UNCOMPUTED = re.compile(rb"<f>([^<]++)</f>(?:<v ?/>|<v>0?</v>)?</c>")
_TO_COMPUTE = b'fullCalcOnLoad="1"'
_CELL_BYTES = 32  # what fastexcel takes for each cell up to the last one used


def read_workbook(data: bytes, file: str) -> list[Sheet]:
    """The visible sheets that hold anything. A formula gives the value that was saved with it."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(name.endswith("workbook.xml") for name in archive.namelist()):
            cause = "this zip archive is no xlsx workbook"
            raise InputError(f"{cause}; unpack it, or save it as CSV or xlsx", Location(file))
        _require_small(archive, Location(file))
        _note_uncomputed(archive, Location(file))
    book, sheets, hidden = fastexcel.read_excel(data), [], []
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and sheet.visible != "visible":
            hidden.append(name)
        elif sheet.width:
            numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
            frame = pl.DataFrame(map(_as_typed, pl.DataFrame(sheet), pl.DataFrame(numbers)))
            rows = np.arange(1, frame.height + 1, dtype=np.int32)
            sheets.append(as_sheet(file, frame, rows, None)._replace(name=name))
    if hidden:
        note(f"passed over the hidden sheets {some(hidden)}", Location(file))
    return sheets or [Sheet(file, b"")]


def _as_typed(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, fastexcel rounds a number to nine decimals, and gives every date a time."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers) & numbers.is_not_nan()
    texts = as_text(numbers).zip_with(rounded.fill_null(False), texts).alias(texts.name)
    texts = texts.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return texts.str.strip_chars(" \t").fill_null("")


def _require_small(archive: zipfile.ZipFile, where: Location) -> None:
    """A small workbook can be huge: by packing, by one far cell, or by one long text used often."""
    parts = archive.infolist()
    BYTES.require(sum(part.file_size for part in parts), where)
    lengths = [
        len(text)
        for part in parts
        if part.filename.lower().endswith("sharedstrings.xml")
        for piece in _pieces(archive, part, b"si>", where)
        for text in re.split(rb"</(?:\w+:)?si>", piece)[:-1]
    ]
    for part in (part for part in parts if "worksheets/" in part.filename.lower()):
        columns, last_row, size = set[bytes](), 0, 0
        for piece in _pieces(archive, part, b"c>", where):
            cells = _FILLED_CELL.findall(piece)
            columns.update(column for column, _ in cells)
            last_row = max(last_row, int(cells[-1][1]) if cells else 0)
            size += sum(lengths[int(text)] for text in _SHARED_TEXT.findall(piece))
        width = max(map(_column_number, columns), default=0)
        BYTES.require(max(size, _CELL_BYTES * width * last_row), where)


def _note_uncomputed(archive: zipfile.ZipFile, where: Location) -> None:
    """pandas writes a name that starts with = as a formula."""

    def pieces(name: str, end: bytes) -> Iterator[bytes]:
        for part in archive.infolist():
            if name in part.filename:
                yield from _pieces(archive, part, end, where)

    if any(_TO_COMPUTE in piece for piece in pieces("workbook.xml", b">")):
        formulas = map(_UNCOMPUTED.search, pieces("worksheets/", b"</c>"))
        if found := next(filter(None, formulas), None):
            formula = quoted("=" + html.unescape(found[1].decode()))
            cause = f"formulas such as {formula} were never computed, and are read as empty or 0"
            note(f"{cause}; save the file in a spreadsheet, or if they are names, as CSV", where)


def _pieces(
    archive: zipfile.ZipFile, part: zipfile.ZipInfo, end: bytes, where: Location
) -> Iterator[bytes]:
    """A part of the archive, cut only after `end`, or else in a long stretch without it."""
    rest = b""
    with archive.open(part) as stream:
        for chunk in chunks_of(stream, where):
            piece, found, rest = (rest + chunk).rpartition(end)
            rest = rest[-len(chunk) :]
            yield piece + found


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
