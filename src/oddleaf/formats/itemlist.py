"""Lists of items: one a line, or a table with a column of names and perhaps one of pictures."""

import re
from pathlib import Path
from typing import NamedTuple

from oddleaf.core.names import Names, note_lookalikes
from oddleaf.errors import InputError, Location, count, note, quoted
from oddleaf.formats.files import FilePath, Loaded, name_of
from oddleaf.formats.roles import plain
from oddleaf.formats.table import Table, has_header, read_table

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
        rows = _rows(Loaded(path))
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
    note_lookalikes(names, where)
    return ItemList(names, [(folder / own).resolve() if own else None for _, own, _ in rows])


def _column(header: list[str], titles: str) -> int | None:
    return next((k for k, title in enumerate(header) if re.fullmatch(titles, plain(title))), None)


def _is_header(row: list[str]) -> bool:
    """Several cells, one of them a title; R writes x over a plain list."""
    titled = _column(row, f"{_NAME}|{_PICTURE}|id") is not None
    return len(row) > 1 and (titled or row == ["", "x"])


def _rows(file: Loaded) -> list[Row]:
    lines = [
        (line.strip(), number) for number, line in enumerate(file.data.decode().split("\n"), 1)
    ]
    # A spreadsheet may leave empty cells after each item.
    lines = [
        (text, number)
        for line, number in lines
        if (text := line.rstrip(",;\t ")) and not text.startswith("# ")
    ]
    first = lines[0][0] if lines else ""
    divided = sum(re.search("[,;\t]", text) is not None for text, _ in lines)
    if (re.search("[,;\t]", first) or 2 * divided > len(lines)) and has_header(file, _is_header):
        return _table_rows(read_table(file, _is_header))
    if len(lines) > 1 and any(
        all(mark in text and text[0] != '"' for text, _ in lines) for mark in ",;\t"
    ):
        cause = (
            "this looks like a table; title the column of items name, or put each item in quotes"
        )
        raise InputError(cause, Location(name_of(file), lines[0][1]))
    if _column([first], f"{_NAME}|{_PICTURE}") is not None:
        note(
            f"{quoted(first)} is taken as a title, not an item",
            Location(name_of(file), lines.pop(0)[1]),
        )
    rows = []
    for line, number in lines:
        text = re.sub(r'^"(.*)"$', lambda inside: inside[1].replace('""', '"'), line)
        is_picture = Path(text).suffix.lower() in (*PICTURE_TYPES, *_UNSHOWN)
        rows.append(
            (
                Path(text).stem if is_picture else text,
                text * is_picture,
                Location(name_of(file), number),
            )
        )
    return rows


def _table_rows(table: Table) -> list[Row]:
    name, picture = (_column(table.first_row, titles) for titles in (f"{_NAME}|x", _PICTURE))
    if name is None and picture is None and len(table.columns) == 2:
        name = 1 - (_column(table.first_row, "id") or 0)
    if name is None and picture is None:
        where = Location(table.file, table.header_line)
        raise InputError("cannot tell which column holds the items; title it name", where)
    table.require_filled(name if name is not None else picture or 0)
    pictures = [""] * len(table.lines) if picture is None else table.columns[picture].to_list()
    names = [Path(own).stem for own in pictures] if name is None else table.columns[name].to_list()
    return list(zip(names, pictures, map(table.where, range(len(names))), strict=True))
