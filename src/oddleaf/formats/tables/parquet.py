"""Parquet files. Polars reads them, but does not tell beforehand how large they unpack."""

import io
import re
from collections.abc import Iterator

import polars as pl

from oddleaf.errors import Location
from oddleaf.formats.files.limits import BYTES, ROWS
from oddleaf.formats.tables.sheet import Sheet, require_cells
from oddleaf.formats.tables.typed import titled_sheet

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
# Fields of the footer, each as the numbers of the fields that lead to it.
_ROWS, _VALUES, _UNPACKED = (3,), (4, 1, 3, 5), (4, 1, 3, 6)
# Types in Thrift's compact protocol.
_BYTE, _INTEGERS, _DOUBLE, _BINARY, _LIST, _STRUCT = 3, (4, 5, 6), 7, 8, 9, 12


def read_parquet(data: bytes, file: str) -> Sheet:
    """The index that pandas stores comes first and has no title, as in its CSV files."""
    where, totals = Location(file), dict.fromkeys((_ROWS, _VALUES, _UNPACKED), 0)
    for field, number in _integers(data[-8 - int.from_bytes(data[-8:-4], "little") : -8]):
        if field in totals:
            totals[field] += number
    ROWS.require(totals[_ROWS], where)
    require_cells(totals[_VALUES], where)
    BYTES.require(totals[_UNPACKED], where)
    # A long text is stored once, however many rows hold it.
    scan = pl.scan_parquet(io.BytesIO(data))
    lengths = pl.col(pl.String).str.len_bytes(), pl.col(pl.Categorical, pl.Enum).cat.len_bytes()
    sizes = scan.select(own.cast(pl.Int64).sum() for own in lengths).collect(engine="streaming")
    BYTES.require(sum(column[0] for column in sizes), where)
    columns = [part for column in scan.collect() for part in _flattened(column, where)]
    columns.sort(key=lambda column: not _PANDAS_INDEX.fullmatch(column.name))
    return titled_sheet(file, [_PANDAS_INDEX.sub("", column.name) for column in columns], columns)


def _flattened(column: pl.Series, where: Location) -> list[pl.Series]:
    """A list x as x_1, x_2, ... and a struct as x_key. What lies deeper is passed over."""
    parts = {column.name: column}
    if column.dtype == pl.Struct:
        parts = {f"{column.name}_{part.name}": part for part in column.struct.unnest()}
    elif column.dtype.is_nested():
        lists = column.arr.to_list() if column.dtype == pl.Array else column
        longest = int(lists.list.len().fill_null(0).to_numpy().max(initial=0))
        require_cells(longest * len(lists), where)
        parts = {
            f"{column.name}_{place + 1}": lists.list.get(place, null_on_oob=True)
            for place in range(longest)
        }
    return [part.alias(title) for title, part in parts.items() if not part.dtype.is_nested()]


def _integers(footer: bytes) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each integer in a Thrift struct, with its field."""
    stream = iter(footer)
    # What is still to be read: the field, its type, and how many of it or a struct's last field.
    pending: list[tuple[tuple[int, ...], int, int]] = [((), _STRUCT, 0)]
    while pending:
        field, kind, number = pending.pop()
        if kind == _STRUCT and (head := next(stream)):
            number = number + (head >> 4) if head >> 4 else _varint(stream) >> 1
            pending += [(field, _STRUCT, number), ((*field[:4], number), head & 15, 0)]
        elif kind == _LIST:
            head = next(stream)
            size = _varint(stream) if head >> 4 == 15 else head >> 4
            pending += [(field, max(head & 15, _BYTE), 0)] * min(size, len(footer))
        elif kind in _INTEGERS:
            yield field, _varint(stream) >> 1
        elif kind in (_BYTE, _DOUBLE, _BINARY):
            for _ in range(_varint(stream) if kind == _BINARY else 8 if kind == _DOUBLE else 1):
                next(stream)


def _varint(stream: Iterator[int]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = next(stream)
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number
