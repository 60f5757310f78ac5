"""Files of features: a table with a row for each item, or a matrix whose row i is for the id i."""

from collections.abc import Mapping

from oddleaf.core.features import Features
from oddleaf.errors import Location
from oddleaf.formats.files.reading import NPY, FilePath, Loaded, name_of
from oddleaf.formats.lists.vectors import read_vectors
from oddleaf.formats.tables.readers.npy import array_in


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
