"""Tables that give each id a name."""

from oddleaf.core.titles import NAME_TITLES, plain
from oddleaf.errors import InputError, quoted
from oddleaf.formats.files.reading import FilePath
from oddleaf.formats.tables.reading import read_table


def read_names(path: FilePath) -> dict[str, str]:
    """Read the columns `id` and `name`, or two columns without a header, the id first."""
    table = read_table(path, NAME_TITLES.is_header)
    if not (NAME_TITLES.is_header(table.header) if table.header else table.width == 2):
        cause = "a list of names needs two columns, id and name; add that header"
        raise InputError(cause, table.where_titles)
    titles = list(map(plain, table.header or ()))
    columns = _preferred(titles, "id", 0), _preferred(titles, "name", 1)
    table.require_rows()
    table.require_width(1 + max(columns))
    for column in columns:
        table.require_filled(column)
        table.names_in([column])
    names: dict[str, str] = {}
    ids: dict[str, str] = {}
    pairs = zip(*(table.column(column).to_list() for column in columns), strict=True)
    for row, (key, name) in enumerate(pairs):
        if names.setdefault(key, name) != name:
            raise InputError(f"id {quoted(key)} has a second name; keep one", table.where(row))
        if ids.setdefault(name, key) != key:
            cause = f"{quoted(name)} is also the name of id {quoted(ids[name])}; rename one"
            raise InputError(cause, table.where(row))
    return names


def _preferred(titles: list[str], role: str, default: int) -> int:
    """The column with the best title for a role."""
    wanted = NAME_TITLES.patterns[role].split("|")
    return next((titles.index(title) for title in wanted if title in titles), default)
