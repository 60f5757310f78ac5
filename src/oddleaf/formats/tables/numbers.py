"""Reading a column of text as numbers, with decimal points or decimal commas."""

import numpy as np
import polars as pl

from oddleaf.core.cells import MISSING
from oddleaf.errors import InputError, note, quoted
from oddleaf.formats.tables.table import Table
from oddleaf.kernels.arrays import Floats

NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_BELOW_THOUSAND = r"^[+-]?\d{0,3}$"
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def numbers_in(table: Table, column: int, may_be_empty: bool = False) -> Floats:
    """A column of finite numbers. Where gaps are allowed, they are 0."""
    table.require_filled(column, not may_be_empty)
    text, place = table.spellings(column)
    text = text.str.replace("\N{MINUS SIGN}", "-", literal=True)
    text = text.replace(MISSING, "0") if may_be_empty else text
    commas, grouped = text.str.contains(",", literal=True), text.str.contains(_MAYBE_THOUSANDS)
    # 1,250 has decimals only beside a number such as 2,5, and 1.250 only beside none such.
    unclear = (grouped & (commas != (commas & ~grouped).any())).to_numpy()
    values = text.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    if (bad := unclear | ~np.isfinite(values)).any():
        cell = int(place[row := int(bad[place].argmax())])
        cause = "could have decimals or thousands" if unclear[cell] else "is not a plain number"
        found = f"{quoted(text[cell])} in column {table.title(column)} {cause}"
        raise InputError(f"{found}; write it as 1250 or 1.25, or remove it", table.where(row))
    if 0 < grouped.sum() < len(text) and text.filter(~grouped).str.contains(_BELOW_THOUSAND).all():
        cell = int(place[row := int(grouped.to_numpy()[place].argmax())])
        found = f"{quoted(text[cell])}, among whole numbers, is read as {values[cell]:g}"
        note(f"{found}; if the point marks thousands, remove it", table.where(row))
    return values[place]
