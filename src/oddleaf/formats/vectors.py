"""Tables of numbers, one row for each item."""

import re
from collections import Counter

import numpy as np
import polars as pl

from oddleaf.core.names import Names
from oddleaf.errors import InputError, Location, note, quoted, some
from oddleaf.formats.files import FilePath
from oddleaf.formats.limits import ITEMS
from oddleaf.formats.roles import plain
from oddleaf.formats.sheet import NUMBER
from oddleaf.formats.spelling import note_doubtful_names
from oddleaf.formats.table import Table, read_table
from oddleaf.kernels.arrays import Floats

_NAME_TITLES = "(?:item|object)?(?:id|name|index)|item|word|"


def read_vectors(path: FilePath) -> tuple[Names, Floats]:
    """The items and their vectors; see `_is_header` and `_name_column`."""
    table = read_table(path, _is_header, row_names=True)
    table.require_rows()
    table.require_width(table.width)
    ITEMS.require(len(table.lines), Location(table.file))
    named = _name_column(table)
    columns = [column for column in range(table.width) if column != named]
    if not columns:
        raise InputError("there is no column of numbers", table.where(0))
    points = np.column_stack([table.numbers(column) for column in columns])
    return Names.numbered(len(points)) if named is None else _names(table, named), points


def _is_header(row: list[str]) -> bool:
    """Several titles and no number; or the titles 0, 1, 2, ... that pandas gives an array."""
    counted = [str(place) for place in range(len(row))]
    if len(row) > 2 and row == counted:
        return True
    if len(row) > 1 and row[1:] == counted[:-1] and re.fullmatch(_NAME_TITLES, plain(row[0])):
        return True
    return sum(map(bool, row)) > 1 - (row[0] == "") and not re.search(
        r"(?m)^[-+.\d]", "\n".join(row)
    )


def _name_column(table: Table) -> int | None:
    """The first column of text, or else a first column titled as ids are."""
    is_number = table.texts.str.contains(NUMBER).to_numpy()
    for place in range(table.width):
        if not is_number[table.codes[:, place]].any():
            return place
    return 0 if table.header and re.fullmatch(_NAME_TITLES, plain(table.header[0])) else None


def _names(table: Table, column: int) -> Names:
    table.require_filled(column)
    table.names_in([column])
    seen, names = Counter[str](), []
    for name in table.column(column).to_list():
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    if plain(names[-1]) in ("total", "sum", "mean", "average"):
        note(f"{quoted(names[-1])} is taken as an item; else remove the row", table.where(-1))
    if len(seen) < len(names):
        repeated = some(name for name, times in seen.items() if times > 1)
        note(f"names used twice get a number: {repeated}", Location(table.file))
    note_doubtful_names(pl.Series(list(seen)), table.file)
    return Names.checked(names)
