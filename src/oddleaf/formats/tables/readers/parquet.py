"""Parquet files."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from oddleaf.errors import Location
from oddleaf.formats.files.limits import BYTES, require_shape
from oddleaf.formats.tables.table import Table, as_text, line_numbers

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read_parquet(data: bytes, file: str) -> list[Table]:
    """The index that pandas stores comes first and has no title, as in its CSV files."""
    scan, where = pl.scan_parquet(io.BytesIO(data)), Location(file)
    n_rows = scan.select(pl.len()).collect().item()
    require_shape(n_rows, len(scan.collect_schema()), where)
    columns = [own for own in _flat_columns(scan, n_rows, where) if not own[2].is_nested()]
    if not columns:
        return []
    columns.sort(key=lambda column: not _PANDAS_INDEX.fullmatch(column[0]))
    require_shape(n_rows, len(columns), where)
    texts = {str(place): as_text(cells, dtype) for place, (_, cells, dtype) in enumerate(columns)}
    # A small file can hold much text, so that is measured a piece at a time before any is kept.
    unbounded = (pl.String, pl.Binary, pl.Categorical, pl.Enum)
    sized = [name for name, column in zip(texts, columns, strict=True) if column[2] in unbounded]
    sizes = scan.select(**texts).select(pl.col(sized).str.len_bytes().cast(pl.Int64).sum())
    BYTES.require(sum(size.item() for size in sizes.collect(engine="streaming")), where)
    titles = [_PANDAS_INDEX.sub("", title) for title, _, _ in columns]
    table = Table.of(file, scan.select(**texts), line_numbers(n_rows), titles)
    return [replace(table, had_lists=True)]


def _flat_columns(
    scan: pl.LazyFrame, n_rows: int, where: Location
) -> Iterator[tuple[str, pl.Expr, Any]]:
    """Each column's title, cells and type. A list x gives x_1, x_2, ... and a struct x_key."""
    for place, (title, dtype) in enumerate(scan.collect_schema().items()):
        column = pl.nth(place)
        if isinstance(dtype, pl.Struct):
            for part, field in enumerate(dtype.fields):
                yield f"{title}_{field.name}", column.struct[part], field.dtype
        elif isinstance(dtype, pl.List | pl.Array):
            lists = column.cast(pl.List(dtype.inner))
            longest = scan.select(lists.list.len().max()).collect(engine="streaming").item() or 0
            require_shape(n_rows, longest, where)
            for part in range(longest):
                yield f"{title}_{part + 1}", lists.list.get(part, null_on_oob=True), dtype.inner
        else:
            yield title, column, dtype
