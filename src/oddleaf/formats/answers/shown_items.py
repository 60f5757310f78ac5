"""The items that a table's rows are about."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from oddleaf.core.immutable import replace
from oddleaf.core.names import Names, repeats_an_item
from oddleaf.core.triplets import Coded, Triplets
from oddleaf.errors import InputError, quoted, some
from oddleaf.formats.tables.damaged_ids import note_doubtful_names, whole_numbers
from oddleaf.formats.tables.roles import Layout
from oddleaf.formats.tables.table import Table
from oddleaf.kernels.arrays import Flags, Ints

FAN_WORD = "none"
_SLICE = 2**17


def word_for_fan(names: Names) -> str:
    """The word that marks a fan, in brackets if an item has that name."""
    word = FAN_WORD
    while word in names.position:
        word = f"({word})"
    return word


def from_lines(rows: Ints, kind: str, items: Names, file: str, lines: Ints) -> Triplets:
    """Rows that are known to be valid, remembering their file and lines."""
    return replace(
        Triplets(rows[:0], kind, items),
        rows=rows,
        weights=np.ones(len(rows)),
        fans=np.zeros(len(rows), bool),
        files=Coded.repeated(file, len(rows)),
        lines=lines,
    )


def shown_in(table: Table, layout: Layout) -> list[pl.Series]:
    """The three columns of items."""
    return list(map(table.column, layout.shown))


def repeats(table: Table, layout: Layout) -> Flags:
    """Which rows hold an item twice, as attention checks do."""
    first, second, third = (table.codes[:, column] for column in layout.shown)
    return (first == second) | (first == third) | (second == third)


def index_items(
    table: Table, layout: Layout, given: Mapping[str, str] | None
) -> tuple[Ints, Names]:
    """The three columns as indices, and the items, by their `given` names if there are any."""
    codes = table.names_in(layout.shown)
    cells = table.texts.gather(codes)
    numbers = whole_numbers(cells, typed=table.header is not None and table.header_unsure)
    ids, index = in_order(table, codes, cells if numbers is None else numbers)
    rows = _looked_up(index, table.codes, layout.shown)
    if numbers is not None and repeats_an_item(rows).any():
        raise InputError("an item appears twice", table.where(int(repeats_an_item(rows).argmax())))
    if given is not None:
        return rows, _named(ids, given, rows, table)
    note_doubtful_names(cells if numbers is None else numbers.unique(), table.file)
    return rows, ids


def _looked_up(index: Ints, codes: Ints, columns: list[int]) -> Ints:
    """`index[codes[:, columns]]`, with no copy of the whole and on two threads."""
    rows = np.empty((len(codes), 3), np.int32)

    def fill(at: int) -> None:
        part = codes[at : at + _SLICE]
        shown = part[:, :3] if columns == [0, 1, 2] else part[:, columns]
        index.take(shown, out=rows[at : at + _SLICE], mode="clip")  # "raise" would copy

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(fill, range(0, len(rows), _SLICE)))
    return rows


def in_order(table: Table, codes: Ints, cells: pl.Series) -> tuple[Names, Ints]:
    """The names of some codes, ordered as by `Names.in_order`; and each code's index among them."""
    name = pl.col("name")
    digits = pl.when(name.str.contains("^(0|[1-9][0-9]{0,17})$")).then(name.str.len_bytes())
    frame = pl.DataFrame({"name": cells, "code": codes}).sort(digits.fill_null(99), name)
    index = np.zeros(len(table.texts), np.int32)
    place = frame["name"].rle_id()
    index[frame["code"].to_numpy()] = place.to_numpy()
    return Names(frame["name"].filter(place.is_first_distinct()).to_list()), index


def _named(ids: Names, given: Mapping[str, str], rows: Ints, table: Table) -> Names:
    names = {str(key): name for key, name in given.items()}
    unnamed = np.array([item not in names for item in ids], bool)
    if unnamed.any():
        row, column = np.argwhere(unnamed[rows])[0]
        cause = f"id {quoted(ids[rows[row, column]])} has no name"
        cause += f"; add it to the list of names, whose ids are {some(names, 3)}"
        raise InputError(cause, table.where(row))
    return Names.checked(names[item] for item in ids)
