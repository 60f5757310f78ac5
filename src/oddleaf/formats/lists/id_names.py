"""Tables that give each id a name."""

from oddleaf.errors import InputError, Location, quoted
from oddleaf.formats.files.reading import FilePath
from oddleaf.formats.tables.roles import UNTITLED_LIST, plain
from oddleaf.formats.tables.table import read_table

_ID, _NAME = "id|index|itemid|number", "name|label|itemname|item|word"


def read_names(path: FilePath) -> dict[str, str]:
    """Read the columns `id` and `name`, or two columns without a header, the id first."""
    table = read_table(path, lambda row: _columns(row) is not None)
    columns = _columns(table.header) if table.header else (0, 1)
    if columns is None or (table.header is None and table.width != 2):
        cause = "a list of names needs two columns, id and name; add that header"
        raise InputError(cause, Location(table.file, table.header_line or int(table.lines[0])))
    table.require_rows()
    table.require_width(1 + max(columns))
    for column in columns:
        table.require_filled(column)
        table.names_in([column])
    names: dict[str, str] = {}
    ids: dict[str, str] = {}
    pairs = zip(*(table.columns[column].to_list() for column in columns), strict=True)
    for row, (key, name) in enumerate(pairs):
        if names.setdefault(key, name) != name:
            raise InputError(f"id {quoted(key)} has a second name; keep one", table.where(row))
        if ids.setdefault(name, key) != key:
            cause = f"{quoted(name)} is also the name of id {quoted(ids[name])}; rename one"
            raise InputError(cause, table.where(row))
    return names


def _columns(header: list[str]) -> tuple[int, int] | None:
    titles = [plain(title) for title in header]
    if titles in UNTITLED_LIST:
        return 0, 1
    # The unnamed first column is the index that pandas writes.
    key, name = _first(titles, [*_ID.split("|"), ""]), _first(titles, _NAME.split("|"))
    return None if key is None or name is None else (key, name)


def _first(titles: list[str], wanted: list[str]) -> int | None:
    return next((titles.index(title) for title in wanted if title in titles), None)
