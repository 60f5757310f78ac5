"""The folds as a scikit-learn splitter."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from oddleaf.audit.folds.make import GOALS, make_folds
from oddleaf.audit.tips.join import as_texts, require_order
from oddleaf.audit.tips.working_tree import require_tree
from oddleaf.core.sampling import Seed
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, require_choice
from oddleaf.kernels.arrays import Longs


class TreeKFold(BaseCrossValidator):  # type: ignore[misc]
    """`make_folds`, for `cv=`.

    Each row of X is a tip. Its name is taken from `groups` if those are passed, else from the index
    of a pandas frame, else from `ids`. Nested cross-validation is simplest with the index.

    Args:
        goal: "same-population" or "new-lineage".
        stratify: spread the classes of y evenly.

    >>> tree = Tree([4, 4, 5, 5, 6, 6, -1], "abcd")
    >>> splitter = TreeKFold(tree, "new-lineage", 2, ids=list("acbd"))
    >>> sorted(test.tolist() for _, test in splitter.split(np.zeros((4, 1))))
    [[0, 2], [1, 3]]
    """

    # How a splitter asks for `groups` when scikit-learn routes metadata.
    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        tree: Tree,
        goal: str,
        n_splits: int = 5,
        *,
        ids: Iterable[Any] | None = None,
        stratify: bool = False,
        min_length: float = 0.0,
        seed: Seed = 0,
    ) -> None:
        require_tree(tree)
        require_choice("goal", goal, GOALS)
        if np.ndim(stratify):
            raise InputError("stratify is True or False here; the labels go to split, as y")
        self.tree, self.goal, self.n_splits = tree, goal, n_splits
        self.ids = None if ids is None else as_texts("ids", ids)
        self.stratify, self.min_length, self.seed = stratify, min_length, seed

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Longs, Longs]]:
        """The train rows and the test rows of each fold."""
        if self.stratify and y is None:
            raise InputError("stratified folds need the labels, y")
        names = self._names(X, groups)
        require_order(names, y)
        fold = make_folds(
            self.tree,
            self.goal,
            self.n_splits,
            ids=names,
            stratify=y if self.stratify else None,
            min_length=self.min_length,
            seed=self.seed,
        )
        for number in range(self.n_splits):
            yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)

    def _names(self, X: Any, groups: Any) -> list[str]:
        index = getattr(X, "index", None)
        # Row numbers could pass for the names of numbered tips.
        if not hasattr(index, "dtype") or type(index).__name__ == "RangeIndex":
            index = None
        # An index of names follows its rows through any shuffling, so it outranks the ids.
        named = index is not None and all(name in self.tree.names.position for name in index)
        sources = groups, None if named else self.ids, index
        given = next((names for names in sources if names is not None), None)
        how = "index a pandas frame by the tips' names, or pass those as groups= to each level"
        if given is None:
            raise InputError(f"the rows of X have no names; give TreeKFold ids=, or {how}")
        names, rows = as_texts("ids", given), X.shape[0] if hasattr(X, "shape") else len(X)
        if len(names) != rows:
            raise InputError(
                f"X has {rows:,} rows for {len(names):,} ids; for a part of them, {how}"
            )
        return names

    def __repr__(self) -> str:
        options = f"stratify={self.stratify}, seed={self.seed}"
        return f"TreeKFold({self.tree!r}, {self.goal!r}, {self.n_splits}, {options})"
