"""Lists of items: one a line, or a table with a column of names and perhaps one of pictures."""

import re
from pathlib import Path
from typing import NamedTuple

from oddleaf.core.names import Names, note_lookalikes
from oddleaf.errors import InputError, Location, count, quoted
from oddleaf.formats.files import FilePath, Loaded, name_of
from oddleaf.formats.roles import plain
from oddleaf.formats.table import has_header, read_table

PICTURE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_NAME, _PICTURE = (
    "names?|items?|itemname|words?|label",
    "pictures?|images?|img|photo|file|filename|path",
)


class ItemList(NamedTuple):
    names: Names
    pictures: list[Path | None]


def read_items(path: FilePath) -> ItemList:
    """The items of a file, or the pictures in a folder. A picture's path starts from the file."""
    where = Location(name_of(path))
    if Path(path).is_dir():
        found = sorted(own for own in Path(path).iterdir() if own.suffix.lower() in PICTURE_TYPES)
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
            cause = (
                f"there is no picture {quoted(picture)} ({', '.join(PICTURE_TYPES)}) in {folder}"
            )
            raise InputError(f"{cause}; correct its path", place)
    if len(rows) < 3:
        raise InputError(
            f"there are {count(len(rows), 'item')}; list three or more, one a line", where
        )
    names = Names.checked(name for name, _, _ in rows)
    note_lookalikes(names, where)
    return ItemList(names, [(folder / own).resolve() if own else None for _, own, _ in rows])


def _column(header: list[str], titles: str) -> int | None:
    return next((k for k, title in enumerate(header) if re.fullmatch(titles, plain(title))), None)


def _is_header(row: list[str]) -> bool:
    titled = [_column(row, titles) is not None for titles in (_NAME, _PICTURE, "id|")]
    return sum(titled) >= 2


def _rows(file: Loaded) -> list[tuple[str, str, Location]]:
    """Each item's name, its picture or "", and its line."""
    if has_header(file, _is_header):
        table = read_table(file, _is_header)
        name, picture = (_column(table.first_row, titles) for titles in (_NAME, _PICTURE))
        table.require_filled(name if name is not None else picture or 0)
        pictures = [""] * len(table.lines) if picture is None else table.columns[picture].to_list()
        names = (
            [Path(own).stem for own in pictures] if name is None else table.columns[name].to_list()
        )
        return list(zip(names, pictures, map(table.where, range(len(names))), strict=True))
    rows: list[tuple[str, str, Location]] = []
    for number, line in enumerate(file.data.decode().split("\n"), 1):
        text = re.sub(r'^"(.*)"$', lambda inside: inside[1].replace('""', '"'), line.strip())
        if text and (rows or _column([text], f"{_NAME}|{_PICTURE}") is None):
            is_picture = Path(text).suffix.lower() in PICTURE_TYPES
            rows.append(
                (
                    Path(text).stem if is_picture else text,
                    text * is_picture,
                    Location(name_of(file), number),
                )
            )
    return rows
