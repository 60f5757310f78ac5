"""Columns that have types, as in NumPy and Parquet, made text."""

import io
import math
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy
from numpy.typing import NDArray

from oddleaf.errors import InputError, Location
from oddleaf.formats.files.limits import BYTES, ROWS
from oddleaf.formats.tables.sheet import Sheet, as_sheet, guarded, require_cells, with_titles


def as_text(column: pl.Series) -> pl.Series:
    """Whole numbers have no decimals, and what is missing is empty."""
    if column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif column.dtype == pl.Duration:
        column = column.dt.to_string()
    elif column.dtype == pl.Binary:  # text from an old writer, or else a picture or the like
        try:
            column = column.cast(pl.String)
        except pl.exceptions.PolarsError:
            column = column.clear(len(column))
    return column.cast(pl.String).fill_null("")


def titled_sheet(file: str, titles: list[str], columns: list[pl.Series]) -> Sheet:
    """The sheet of columns with titles; its rows count from 1, below the header."""
    texts = list(map(as_text, columns))
    sizes = (int(column.str.len_bytes().to_numpy().sum()) for column in texts)
    BYTES.require(sum(sizes), Location(file))
    frame = with_titles(titles, texts)
    return as_sheet(file, frame, np.arange(frame.height, dtype=np.int32).clip(min=1), True)


def read_array(data: bytes, file: str) -> Sheet:
    """A .npy file: a matrix, a list, or records."""
    array = _array_in(data, Location(file))
    if array.dtype.names:
        fields = {name: _columns(array[name]) for name in array.dtype.names}
        titles = [
            name if len(columns) == 1 else f"{name}_{place + 1}"
            for name, columns in fields.items()
            for place in range(len(columns))
        ]
        return titled_sheet(file, titles, [column for own in fields.values() for column in own])
    frame = pl.DataFrame(
        as_text(column).alias(str(place)) for place, column in enumerate(_columns(array))
    )
    rows = np.arange(1, len(array) + 1, dtype=np.int32)
    titled = None if array.dtype.kind in "US" else False
    return as_sheet(file, frame.select(guarded(pl.all())), rows, titled)


def _array_in(data: bytes, where: Location) -> NDArray[Any]:
    """The shape is checked first, as `np.load` would allocate whatever the header claims."""
    stream = io.BytesIO(data)
    short = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if short else npy.read_array_header_2_0)(stream)
    if dtype.hasobject:
        cause = "the array holds Python objects, which are not safe to load"
        raise InputError(f"{cause}; save array.astype(str) instead", where)
    if len(shape) not in (1, 2) or 0 in shape:
        raise InputError(f"the array has shape {shape}; save one with rows and columns", where)
    ROWS.require(shape[0], where)
    require_cells(math.prod(shape), where)
    if math.prod(shape) * dtype.itemsize > len(data):
        raise EOFError
    return np.load(io.BytesIO(data), allow_pickle=False)


def _columns(array: NDArray[Any]) -> list[pl.Series]:
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8")
    elif array.dtype.kind not in "iuf" or array.dtype.char in "eg":
        array = array.astype(float if array.dtype.kind == "f" else str)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return [pl.Series(np.ascontiguousarray(column)) for column in array.reshape(len(array), -1).T]
