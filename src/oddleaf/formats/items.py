"""The items that a table's rows are about."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from oddleaf.core.names import Names, note_lookalikes, repeats_an_item
from oddleaf.core.triplets import Origin, Triplets, replace
from oddleaf.errors import InputError, Location, note, quoted, some
from oddleaf.formats.roles import Layout
from oddleaf.formats.table import Table
from oddleaf.kernels.arrays import Flags, Ints

FAN_WORD = "none"
_SAVETXT = re.compile(r"\d\.\d{6,}e\+\d\d")


def word_for_fan(names: Names) -> str:
    """The word that marks a fan, in brackets if an item has that name."""
    word = FAN_WORD
    while word in names.position:
        word = f"({word})"
    return word


def from_lines(triplets: Triplets, table: Table) -> Triplets:
    """The triplets, remembering the table's file and lines."""
    return replace(triplets, origin=Origin((table.file,), np.zeros_like(table.lines), table.lines))


def shown_in(table: Table, layout: Layout) -> list[pl.Series]:
    """The three columns of items."""
    return [table.columns[layout.column[role]] for role in layout.form.items]


def repeats(table: Table, layout: Layout) -> Flags:
    """Which rows hold an item twice, as attention checks do."""
    first, second, third = shown_in(table, layout)
    return ((first == second) | (first == third) | (second == third)).to_numpy()


def index_items(
    table: Table, layout: Layout, given: Mapping[str, str] | None
) -> tuple[Ints, Names]:
    """The three columns as indices, and the items, by their `given` names if there are any."""
    shown = shown_in(table, layout)
    cells = pl.concat([column.unique() for column in shown]).unique().to_list()
    # NumPy and MATLAB write whole numbers as 4.000000e+00 unless told otherwise.
    numbers = all(_SAVETXT.fullmatch(cell) and float(cell).is_integer() for cell in cells)
    ids = [str(int(float(cell))) for cell in cells] if numbers else cells
    in_order = Names.in_order(set(ids))
    index = pl.Series(in_order.find(ids))
    rows = np.column_stack([column.replace_strict(cells, index).to_numpy() for column in shown])
    rows = rows.astype(np.int32, copy=False)
    if numbers and repeats_an_item(rows).any():
        raise InputError("an item appears twice", table.where(int(repeats_an_item(rows).argmax())))
    broken = [item for item, name in enumerate(in_order) if "\n" in name]
    if broken:
        where = table.where(int(np.isin(rows, broken).any(axis=1).argmax()))
        note("a name runs over several lines; a stray quote may have swallowed rows", where)
    if given is not None:
        return rows, _named(in_order, given, rows, table)
    note_lookalikes(in_order, Location(table.file))
    return rows, in_order


def _named(ids: Names, given: Mapping[str, str], rows: Ints, table: Table) -> Names:
    names = {str(key): name for key, name in given.items()}
    unnamed = np.array([item not in names for item in ids], bool)[rows]
    if unnamed.any():
        row, column = np.argwhere(unnamed)[0]
        cause = f"id {quoted(ids[rows[row, column]])} has no name"
        cause += f"; add it to the list of names, whose ids are {some(names, 3)}"
        raise InputError(cause, table.where(row))
    return Names.checked(names[item] for item in ids)
