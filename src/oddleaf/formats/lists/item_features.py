"""Files with a row of numbers for each item: a table, or a matrix whose row i is for the id i."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddleaf.core.features import Features
from oddleaf.core.names import Names
from oddleaf.errors import Location
from oddleaf.formats.files.reading import NPY, FilePath, Loaded, name_of
from oddleaf.formats.files.writing import writing
from oddleaf.formats.lists.vectors import read_vectors
from oddleaf.formats.tables.readers.npy import array_in
from oddleaf.formats.tables.writing import write_table


def read_features(path: FilePath, *, names: Mapping[str, str] | None = None) -> Features:
    """The features in a table of any format, or in a NumPy matrix.

    Args:
        names: the name of each id, as for `read_triplets`.
    """
    file, where = Loaded.once(path), Location(name_of(path))
    if file.data.startswith(NPY) and (matrix := array_in(file.data, where)).dtype.kind in "biuf":
        items = list(map(str, range(len(matrix))))  # as a table of text, it would be far larger
    else:
        own, matrix = read_vectors(file, distinct=True)
        items = list(own)
    return Features(matrix, [(names or {}).get(item, item) for item in items], where=where)


def write_matrix(path: FilePath, values: NDArray[Any], items: Names, titles: Sequence[str]) -> None:
    """Write a row of numbers for each item: under titles and beside names, or bare as .npy."""
    if name_of(path).lower().endswith(".npy"):
        with writing(path) as stream:
            np.save(stream, values)
    else:
        columns = [pl.Series(column).cast(pl.String) for column in values.T]
        write_table(path, ["id", *titles], [pl.Series(list(items)), *columns])
