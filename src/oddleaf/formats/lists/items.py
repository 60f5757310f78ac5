"""Lists of items: one a line, or a table with a column of names and perhaps one of pictures."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from oddleaf.core.names import Names
from oddleaf.errors import InputError, Location, count, note, quoted
from oddleaf.formats.files.reading import FilePath, name_of
from oddleaf.formats.tables.damaged_ids import note_doubtful_names
from oddleaf.formats.tables.dialect import with_doubled_quotes
from oddleaf.formats.tables.roles import UNTITLED_LIST, plain
from oddleaf.formats.tables.sheet import NUMBER, Sheet
from oddleaf.formats.tables.table import Table, has_header, list_table, read_sheet, read_table

PICTURE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_NAME = "names?|items?|itemname|words?|label|concept|stimulus|stim|object"
_PICTURE = "pictures?|images?|img|photo|file|filename|path"
_TITLE = f"{_NAME}|{_PICTURE}|id"
_NUMBERED = re.compile(r'(?:"\d+"|(\d+))[ ,;\t](.+)')
_QUOTED_CELL = re.compile(r'"[^"]*"(?:[,;\t]| ")')
_UNSHOWN = (".bmp", ".tif", ".tiff", ".heic")


Row = tuple[str, str, Location]
"""An item's name, its picture or "", and its line."""


class ItemList(NamedTuple):
    names: Names
    pictures: list[Path | None]


def read_items(path: FilePath) -> ItemList:
    """The items of a file, or the pictures in a folder. A picture's path starts from the file."""
    where = Location(name_of(path))
    if Path(path).is_dir():
        found = sorted(
            own for own in Path(path).iterdir() if own.suffix.lower() in (*PICTURE_TYPES, *_UNSHOWN)
        )
        rows = [(own.stem, own.name, where) for own in found if not own.name.startswith(".")]
    else:
        rows = _rows(read_sheet(path, _is_header))
    folder, seen = Path(path) if Path(path).is_dir() else Path(path).parent, set()
    for name, picture, place in rows:
        if name in seen:
            raise InputError(f"{quoted(name)} is listed twice; remove or rename one", place)
        seen.add(name)
        if picture and (
            Path(picture).suffix.lower() not in PICTURE_TYPES or not (folder / picture).is_file()
        ):
            cause = f"there is no picture {quoted(picture)} of a kind for browsers in {folder}"
            raise InputError(f"{cause}; correct its path, or save it as PNG or JPEG", place)
    if len(rows) < 3:
        raise InputError(f"found {count(len(rows), 'item')}; list three or more, one a line", where)
    names = Names.checked(name for name, _, _ in rows)
    note_doubtful_names(pl.Series(list(names)), name_of(path))
    return ItemList(names, [(folder / own).resolve() if own else None for _, own, _ in rows])


def _column(header: list[str], titles: str) -> int | None:
    return next((k for k, title in enumerate(header) if re.fullmatch(titles, plain(title))), None)


def _is_header(row: list[str]) -> bool:
    """Several cells, one of them a title."""
    return len(row) > 1 and (_column(row, _TITLE) is not None or row in UNTITLED_LIST)


def _rows(sheet: Sheet) -> list[Row]:
    table = _table_or_list(sheet) if sheet.rows is None else read_table(sheet, _is_header)
    if table.width > 1 and table.header is None:
        cause = "this is a table with no known header; title the column of items name"
        raise InputError(cause, table.where(0))
    if table.width > 1 or (table.header and _is_header([*table.header, ""])):
        return _table_rows(table)
    table = _below_title(table, sheet) if table.header is None else table
    table.names_in([0])
    rows = []
    for row, text in enumerate(table.column(0)):
        is_picture = Path(text).suffix.lower() in (*PICTURE_TYPES, *_UNSHOWN)
        rows.append((Path(text).stem if is_picture else text, text * is_picture, table.where(row)))
    return rows


def _below_title(table: Table, sheet: Sheet) -> Table:
    """The list without its title, which is its first line or else follows a heading and a gap."""
    for row, text in enumerate(table.column(0)[:4]):
        after_gap = row == 0 or table.lines[row] > table.lines[row - 1] + 1
        titled = _column([text], _TITLE) is not None or (
            row == 0 and _has_stock_title(table, sheet)
        )
        if after_gap and titled:
            above = ", and the lines above it too" * (row > 0)
            note(f"{quoted(text)} is taken as a title, not an item{above}", table.where(row))
            return table.keep(slice(row + 1, None))
    return table


def _has_stock_title(table: Table, sheet: Sheet) -> bool:
    """Whether a list starts as R or pandas starts one with no title, and no such item follows."""
    items = table.column(0)
    if items[0] == "0":
        return "1" not in items and 2 * items.str.contains(NUMBER).sum() <= len(items)
    stock = sheet.data.startswith((b'"x"\n', b'"V1"\n'))
    return stock and not items.is_in(["y", "V2"]).any()


def _below_r_title(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """The items, if the lines are a title and numbered rows, as R's `write.table` writes a list."""
    title, items = lines[0][1] if lines else "", []
    if not (re.fullmatch(r'"[^"]*"', title) or re.fullmatch(f"(?i){_TITLE}|x|v1", title)):
        return []
    for place, (number, text) in enumerate(lines[1:], 1):
        found = _NUMBERED.fullmatch(text)
        if not found or found[1] not in (None, str(place)):
            return []
        items.append((number, found[2]))
    return items


def _table_or_list(sheet: Sheet) -> Table:
    """Text is a list, whose items may hold commas, unless it has a table's header."""
    # A spreadsheet may leave empty cells after each item.
    lines = [
        (number, text)
        for number, line in enumerate(with_doubled_quotes(sheet.data).decode().split("\n"), 1)
        if (text := line.strip().rstrip(",;\t ")) and not text.startswith("# ")
    ]
    if items := _below_r_title(lines):
        return replace(list_table(sheet.file, items), header=[""])
    divided = [re.search('[,;\t]|" "', text) is not None for _, text in lines]
    if (any(divided[:1]) or 2 * sum(divided) > len(lines)) and has_header(sheet, _is_header):
        return read_table(sheet, _is_header)
    bare = any(all(mark in text and text[0] != '"' for _, text in lines) for mark in ",;\t")
    if len(lines) > 1 and (bare or all(_QUOTED_CELL.match(text) for _, text in lines[1:])):
        remedy = "title the column of items name, or put each item in quotes"
        raise InputError(f"this looks like a table; {remedy}", Location(sheet.file, lines[0][0]))
    return list_table(sheet.file, lines)


def _table_rows(table: Table) -> list[Row]:
    name, picture = (_column(table.first_row, titles) for titles in (f"{_NAME}|x", _PICTURE))
    if name is None and picture is None and table.width == 2:
        name = 1 - (_column(table.first_row, "id") or 0)
    if name is None and picture is None:
        where = Location(table.file, table.header_line)
        raise InputError("cannot tell which column holds the items; title it name", where)
    naming = name if name is not None else picture or 0
    table.require_filled(naming)
    table.names_in([naming])
    pictures = [""] * len(table.lines) if picture is None else table.columns[picture].to_list()
    names = [Path(own).stem for own in pictures] if name is None else table.columns[name].to_list()
    return list(zip(names, pictures, map(table.where, range(len(names))), strict=True))
