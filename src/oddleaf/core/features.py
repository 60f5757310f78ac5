"""A vector of numbers for each item, such as a pretrained model gives for its name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oddleaf.core.immutable import Immutable, replace
from oddleaf.core.names import Names
from oddleaf.core.titles import VECTOR_TITLES
from oddleaf.errors import InputError, Location, argument, count, quoted, some
from oddleaf.kernels.arrays import Singles

TRUSTED = 0.1
"""The least `feature_share` of a model at which its features are taken to say something."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Features(Immutable):
    """A row of finite numbers for each item.

    Args:
        names: the item of each row; by default the ids "0", "1", ...

    >>> Features([[0.1, 4], [0.3, 2]], ["cat", "dog"]).values.shape
    (2, 2)
    """

    values: Singles
    names: Names
    where: Location

    def __init__(
        self,
        values: ArrayLike,
        names: Iterable[object] | None = None,
        *,
        where: Location = Location(),  # noqa: B008
    ) -> None:
        try:
            with np.errstate(over="ignore"):
                matrix = np.array(values, np.float32)
        except (TypeError, ValueError):
            matrix = np.empty(0, np.float32)
        if matrix.ndim not in (1, 2) or not matrix.size:
            raise InputError("features are numbers, and equally many for each item", where)
        matrix = matrix.reshape(len(matrix), -1)
        items = Names.numbered(len(matrix)) if names is None else Names.checked(names)
        if len(items) != len(matrix):
            raise InputError(
                f"there are {len(matrix):,} rows of features, and {len(items):,} names"
            )
        if len(broken := items.array[~np.isfinite(matrix).all(axis=1)]):
            cause = f"the features of {some(broken)} hold NaN or an endless number"
            raise InputError(f"{cause}; fill those in, or drop their columns", where)
        self.__setstate__({"values": matrix, "names": items, "where": where})

    def of(self, names: Names) -> Singles:
        """The rows of these items, which must all have one."""
        places = self.names.find(names)
        if len(missing := names.array[places < 0]):
            cause = f"the features lack {count(len(missing), 'item')}: {some(missing)}"
            how = f"their own run from {quoted(self.names[0])} to {quoted(self.names[-1])}"
            if self.names.numeric and not names.numeric:
                how = f"name the rows, or give {argument('names')} for the ids"
            raise InputError(f"{cause}; {how}", self.where)
        if len(names) > 2 and not np.ptp(self.values[places], axis=0).any():
            raise InputError("the features are the same for every item; leave them out", self.where)
        return self.values[places]


def as_features(given: Any) -> Features:
    """A caller's features: also a mapping from item to vector, a frame, or a matrix by id."""
    if isinstance(given, Features):
        return given
    if isinstance(given, Mapping):
        return Features(list(given.values()), list(given))
    if not hasattr(given, "columns"):
        return Features(given)
    first, *rest = (np.asarray(given[title]) for title in given.columns)
    if rest and (first.dtype.kind in "OU" or VECTOR_TITLES.role_of(str(given.columns[0]))):
        return Features(np.column_stack(rest), first)
    return Features(np.column_stack([first, *rest]), getattr(given, "index", None))


def for_items(features: Features, names: Names) -> Features:
    """The features of these items, which must all have some, and then those of any others.

    If all items are ids, they come in rising order.
    """
    others = features.names.array[names.find(features.names) < 0]
    every = Names((*names, *others))
    every = Names.in_order(every) if every.numeric else every
    return replace(features, values=features.of(every), names=every)
