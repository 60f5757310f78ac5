"""Tables of numbers, one row for each item."""

import re

import numpy as np
import polars as pl

from oddleaf.core.names import Names
from oddleaf.errors import InputError, Location, quoted
from oddleaf.formats.files import FilePath
from oddleaf.formats.roles import plain
from oddleaf.formats.table import NUMBER, read_table
from oddleaf.kernels.arrays import Floats


def read_vectors(path: FilePath) -> tuple[Names, Floats]:
    """The items and their vectors.

    A first row with no numbers after its first cell is a header. The first column names the items
    if it holds text or is titled "id", "name" or not at all; else they are numbered from 0.
    """
    table = read_table(path, lambda row: False)
    first = table.first_row
    if not any(re.match(NUMBER, cell) for cell in first[1:] or first) or first[0] == "":
        table = table.with_first_row_as_header()
    if not len(table.lines):
        raise InputError("there are no rows under the header", Location(table.file, 1))
    table.require_width(len(table.columns))
    titled = table.header is not None and plain(first[0]) in ("", "id", "name")
    named = titled or not table.columns[0].str.contains(NUMBER).any()
    if len(table.columns) <= named:
        raise InputError("there is no column of numbers", table.where(0))
    texts = table.columns[named:]
    numbers = [text.str.replace(",", ".").cast(pl.Float64, strict=False) for text in texts]
    points = np.column_stack([column.to_numpy() for column in numbers])
    if not np.isfinite(points).all():
        row, column = (int(index) for index in np.argwhere(~np.isfinite(points))[0])
        cause = f"{quoted(texts[column][row])} in column {table.title(column + named)} is no number"
        raise InputError(f"{cause}; correct it, or remove the column", table.where(row))
    if not named:
        return Names.numbered(len(points)), points
    table.require_filled(0)
    repeated = ~table.columns[0].is_first_distinct().to_numpy()
    if repeated.any():
        row = int(repeated.argmax())
        raise InputError(
            f"{quoted(table.columns[0][row])} is listed twice; rename one", table.where(row)
        )
    return Names(table.columns[0].to_list()), points
