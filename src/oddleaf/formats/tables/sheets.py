"""The tables in a file of any format, told by its content."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from oddleaf.errors import InputError, Location
from oddleaf.formats.files.reading import NPY, PARQUET, FilePath, Loaded, name_of
from oddleaf.formats.tables.sheet import Sheet

_SCALAR = rb'(?:"(?:[^"\\\n]|\\.)*+"|[-+.\deE]++|null|true|false|NaN)'
_ARRAY = rb"\[\s*+%s(?:\s*+,\s*+%s)*+\s*+\]" % (_SCALAR, _SCALAR)
_KEY = rb'\{\s*+"(?:[^"\\\n]|\\.)*+"\s*+:'
# An object, a list of objects or of arrays, or an array on a line of its own.
_JSON = re.compile(
    rb"(?:\s|(?:#|//|```).*+)*+"
    + rb"(?:(?:\[\s*+)?%s|\[\s*+%s\s*+[,\]]|%s *+(?:\n\s*+\[|\s*+\Z))" % (_KEY, _ARRAY, _ARRAY)
)


def read_sheets(path: FilePath) -> list[Sheet]:
    """One table, or from a workbook one for each sheet that is in use."""
    file, name = path if isinstance(path, Loaded) else Loaded(path), name_of(path)
    if file.is_text and _JSON.match(file.data):
        from oddleaf.formats.tables.json_records import read_records

        return [read_records(file.data, name)]
    if file.is_text:
        return [Sheet(name, file.data)]
    if file.data.startswith(NPY):
        from oddleaf.formats.tables.typed import read_array

        with _refusing("NumPy array", name):
            return [read_array(file.data, name)]
    if file.data.startswith(PARQUET):
        from oddleaf.formats.tables.parquet import read_parquet

        with _refusing("Parquet file", name):
            return [read_parquet(file.data, name)]
    from oddleaf.formats.tables.xlsx import read_workbook

    with _refusing("workbook", name):
        return read_workbook(file.data, name)


@contextmanager
def _refusing(kind: str, file: str) -> Iterator[None]:
    """The libraries raise errors of all kinds at a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        cause = f"the {kind} is damaged, cut off or of an unknown kind"
        raise InputError(f"{cause}; copy it again, or save it as CSV", Location(file)) from error
