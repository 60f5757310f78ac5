"""Excel workbooks."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, iterparse

import polars as pl

from oddleaf.errors import InputError, Location, note, quoted, some
from oddleaf.formats.files.limits import BYTES
from oddleaf.formats.tables.table import Table, as_text, line_numbers
from oddleaf.formats.tables.writing import without_apostrophes

_CELL_BYTES = 32  # what fastexcel takes for each cell up to the last one used


def read_xlsx(data: bytes, file: str) -> list[Table]:
    """The visible sheets that hold anything. A formula gives the value that was saved with it."""
    import fastexcel

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_archive(archive, Location(file))
    book, tables, hidden = fastexcel.read_excel(data), [], []
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and sheet.visible != "visible":
            hidden.append(name)
        elif sheet.width:
            texts = pl.DataFrame(sheet)
            BYTES.require(int(texts.estimated_size()), Location(file))
            numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
            cells = pl.DataFrame(list(map(_as_typed, texts, pl.DataFrame(numbers))))
            tables.append(replace(Table.of(file, cells, line_numbers(cells.height)), sheet=name))
    if hidden:
        note(f"passed over the hidden sheets {some(hidden)}", Location(file))
    return tables


def _as_typed(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, fastexcel rounds a number to nine decimals, and gives every date a time."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers) & numbers.is_not_nan()
    exact = pl.select(as_text(pl.lit(numbers), numbers.dtype)).to_series()
    texts = exact.zip_with(rounded.fill_null(False), texts).alias(texts.name)
    texts = texts.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return without_apostrophes(texts.str.strip_chars(" \t").fill_null(""))


def _check_archive(archive: zipfile.ZipFile, where: Location) -> None:
    """Look for what fastexcel does not report: a huge sheet, and formulas without results.

    It learns a sheet's size only by making room for it, and ends the process if that fails.
    """
    book = next((name for name in archive.namelist() if name.endswith("workbook.xml")), None)
    if book is None:
        cause = "this zip archive is no xlsx workbook"
        raise InputError(f"{cause}; unpack it, or save it as CSV or xlsx", where)
    BYTES.require(sum(part.file_size for part in archive.infolist()), where)
    # Libraries that write formulas leave their results empty or 0, and ask that they be computed.
    to_compute = any(own.get("fullCalcOnLoad") == "1" for own in _elements(archive, book, "calcPr"))
    for name in archive.namelist():
        is_sheet, width = "worksheets/" in name.lower() and name.lower().endswith(".xml"), 0
        for row in _elements(archive, name, "row") if is_sheet else ():
            if filled := [cell.get("r", "A1") for cell in row if len(cell)]:
                letters = filled[-1].rstrip("0123456789")
                width = max(width, _column_number(letters))
                BYTES.require(_CELL_BYTES * width * int(filled[-1][len(letters) :]), where)
            if to_compute and (formula := _uncomputed_formula(row)):
                to_compute = False
                cause = f"formulas such as {formula} were never computed, so they are empty or 0"
                remedy = "save the file in a spreadsheet, or if they are names, as CSV"
                note(f"{cause}; {remedy}", where)


def _elements(archive: zipfile.ZipFile, name: str, tag: str) -> Iterator[Element]:
    """The elements with a tag in one of the archive's XML files. Each is emptied after its turn."""
    with archive.open(name) as stream:
        for _, element in iterparse(stream):
            if element.tag.endswith(tag):
                yield element
                element.clear()


def _uncomputed_formula(row: Element) -> str | None:
    """pandas, for one, writes a name that starts with = as such a formula."""
    for cell in row:
        if len(cell) and cell[0].tag.endswith("}f") and cell.findtext("{*}v") in (None, "", "0"):
            return quoted(f"={cell[0].text}") if cell[0].text else None
    return None


def _column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
