"""The form that a table of any format is brought into, and in which tables are written."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from oddleaf.errors import InputError, Location
from oddleaf.formats.files.limits import BYTES
from oddleaf.kernels.arrays import Ints

NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_FORMULA = r"'*[=+\-@\t\r]"
_CELL_BYTES = 4


class Sheet(NamedTuple):
    """A table as delimited text."""

    file: str
    data: bytes
    rows: Ints | None = None
    """If the file is not this text, the file's row for each line of it. Commas part the cells."""
    titled: bool | None = None
    """Whether the first row is a header, if the format tells."""
    name: str = ""

    def in_file(self, lines: Ints) -> Ints:
        """The file's lines or rows, for lines of the text."""
        return lines if self.rows is None else self.rows[lines - 1]


def require_cells(cells: int, where: Location) -> None:
    """Refuse a table whose cells, empty or not, take more bytes than a file may have."""
    BYTES.require(_CELL_BYTES * cells, where)


def as_sheet(file: str, frame: pl.DataFrame, rows: Ints, titled: bool | None) -> Sheet:
    """The sheet of a frame of text, with the number of each row. Nulls shorten a row."""
    if not frame.width or not frame.height:
        return Sheet(file, b"", rows)
    lines = frame.select(pl.concat_str(in_quotes(pl.all(), ","), separator=",", ignore_nulls=True))
    data = lines.write_csv(include_header=False, quote_style="never").encode()
    if b"\0" in data:
        row = lines.to_series().str.contains("\0", literal=True).arg_max() or 0
        raise InputError("a cell holds a NUL character; remove it", Location(file, int(rows[row])))
    breaks = lines.to_series().str.count_matches("\n", literal=True).to_numpy()
    return Sheet(file, data, np.repeat(rows.astype(np.int32), breaks + 1), titled)


def with_titles(titles: Sequence[str], columns: Sequence[pl.Series]) -> pl.DataFrame:
    """Columns of text, each under its title, with nothing in them that reads as a formula."""
    frame = pl.DataFrame(
        pl.concat([pl.Series([title]), column]).alias(str(place))
        for place, (title, column) in enumerate(zip(titles, columns, strict=True))
    )
    return frame.select(guarded(pl.all()))


def guarded(cell: pl.Expr) -> pl.Expr:
    """With an apostrophe first, if a spreadsheet would run it as a formula."""
    formula = cell.str.contains(f"^{_FORMULA}") & ~cell.str.contains(NUMBER)
    return pl.when(formula).then("'" + cell).otherwise(cell).name.keep()


def unguarded(cells: pl.Series) -> pl.Series:
    """The reverse of `guarded`."""
    return cells.str.replace(f"^'({_FORMULA})", "$1")


def in_quotes(cell: pl.Expr, separator: str) -> pl.Expr:
    """In double quotes, if it would not be read back otherwise."""
    # A spreadsheet that expects another separator would find a formula after it.
    fragile = cell.str.contains(f'[{separator}"\n\r]|^[ \t\ufeff]|[ \t]$|[,;\t] *[=+@-]')
    quoted = '"' + cell.str.replace_all('"', '""', literal=True) + '"'
    return pl.when(fragile).then(quoted).otherwise(cell).name.keep()
