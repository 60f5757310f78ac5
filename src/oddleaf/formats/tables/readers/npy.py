"""NumPy's .npy files."""

import io
import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy
from numpy.typing import NDArray

from oddleaf.errors import InputError, Location
from oddleaf.formats.files.limits import BYTES, ROWS, require_shape
from oddleaf.formats.tables.table import Table, as_text, line_numbers


def read_npy(data: bytes, file: str) -> list[Table]:
    """A matrix, a list, or records, whose fields are the titles."""
    array, columns, titles = array_in(data, Location(file)), list[pl.Series](), []
    for name in array.dtype.names or [None]:
        matrix = (array if name is None else array[name]).reshape(len(array), -1)
        width = matrix.shape[1]
        require_shape(len(array), len(columns) + width, Location(file))
        columns += _columns(matrix)
        titles += [name or "" if width == 1 else f"{name}_{place + 1}" for place in range(width)]
    frame = pl.LazyFrame({str(place): column for place, column in enumerate(columns)})
    cells = frame.select(as_text(pl.col(name), own) for name, own in frame.collect_schema().items())
    table = Table.of(file, cells, line_numbers(len(array)), titles if array.dtype.names else None)
    return [replace(table, from_numpy=array.dtype.kind not in "USV")]


def array_in(data: bytes, where: Location) -> NDArray[Any]:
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
    BYTES.require(math.prod(shape) * dtype.itemsize, where)
    return np.load(io.BytesIO(data), allow_pickle=False)


def _columns(matrix: NDArray[Any]) -> list[pl.Series]:
    """The columns, in a type that Polars takes."""
    if matrix.dtype.kind == "S":
        matrix = np.strings.decode(matrix, "utf-8")
    elif matrix.dtype.kind not in "iuf" or matrix.dtype.char in "eg":  # half and long floats
        matrix = matrix.astype(float if matrix.dtype.kind == "f" else str)
    matrix = matrix.astype(matrix.dtype.newbyteorder("="), copy=False)
    return [pl.Series(np.ascontiguousarray(column)) for column in matrix.T]
