"""Tables that ask about more than three items a row."""

import re
from collections.abc import Mapping

import polars as pl

from oddleaf.core.tree import Tree
from oddleaf.errors import InputError
from oddleaf.formats.files.reading import FilePath, Loaded
from oddleaf.formats.tables.roles import THING, plain
from oddleaf.formats.tables.sheets import read_sheets
from oddleaf.formats.tables.table import has_header, read_table, write_table


def asks_tuples(file: Loaded) -> bool:
    """Whether the table has the columns a,b,c,d... or item1,item2,item3,item4..."""
    return any(has_header(sheet, _is_header) for sheet in read_sheets(file))


def _is_header(row: list[str]) -> bool:
    return len(_item_columns(row)) > 3


def _item_columns(header: list[str]) -> list[int]:
    titles = [re.sub(f"^{THING}", "", plain(title)) for title in header]
    columns: list[int] = []
    for number in range(len(header)):
        named = [
            place
            for place, title in enumerate(titles)
            if title == chr(ord("a") + number)
            or (title == str(number + 1) and title != plain(header[place]))
        ]
        if not named:
            break
        columns.append(named[0])
    return columns


def answer_tuples(tree: Tree, file: Loaded, names: Mapping[str, str] | None, path: FilePath) -> int:
    """Write the table with each row's induced tree, and count the rows. Empty cells are allowed."""
    table = read_table(file, _is_header)
    header, names = table.first_row, names or {}
    table.require_rows()
    table.names_in(_item_columns(header))
    rows = zip(*(table.columns[column].to_list() for column in _item_columns(header)), strict=True)
    answers = []
    for number, row in enumerate(rows):
        cells = [cell for cell in row if cell]
        try:
            [induced] = tree._induced([[names.get(cell, cell) for cell in cells]])
        except InputError as error:
            raise InputError(error.cause, table.where(number)) from None
        answers.append(Tree(induced.parent, cells).to_newick())
    kept = [place for place, title in enumerate(header) if title != "prediction"]
    columns = [*(table.columns[place] for place in kept), pl.Series(answers, dtype=pl.String)]
    write_table(path, [*(header[place] for place in kept), "prediction"], columns)
    return len(answers)
