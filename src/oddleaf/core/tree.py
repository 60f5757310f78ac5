"""The rooted tree."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oddleaf.core import coarse, scoring, votes
from oddleaf.core.names import (
    Names,
    as_cells,
    as_list,
    read_only,
    require_distinct,
    widest,
)
from oddleaf.core.scoring import Score
from oddleaf.core.titles import by_title
from oddleaf.core.topology import export
from oddleaf.core.triplets import KINDS, Triplets
from oddleaf.errors import InputError, Location, note, require_choice, require_share, require_whole
from oddleaf.kernels.arrays import Codes, Flags, Floats, Ints, Longs
from oddleaf.kernels.layout import lay_out
from oddleaf.kernels.lca import LcaIndex, index_tree, meet_pairs, odd_positions

if TYPE_CHECKING:
    from oddleaf.core.sources.gather import Data

Rows: TypeAlias = ArrayLike | Iterable[Sequence[str]]


class Tree:
    """An immutable rooted tree of any degree, held in flat arrays.

    Args:
        parent: each node's parent. Leaves come first, a parent comes after its two or more
            children, and the root is last, with parent -1.
        names: one for each leaf; by default "0", "1", ...
        lengths: for each node, the length of the branch above it, or NaN.
        supports: for each node, the support of its clade, or NaN.
        weight: how much the tree counts as a source tree.

    >>> tree = Tree([3, 3, 4, 4, -1], ["cat", "dog", "plane"])
    >>> tree.to_newick()
    '((cat,dog),plane);'
    >>> tree.predict([["plane", "cat", "dog"]]).tolist()
    ['plane']
    """

    _where = Location()
    _unrooted: bool | None = None
    _noise: float | None = None
    _labels: NDArray[np.object_] | None = None
    """The name that its file gives each clade, or ""."""

    def __init__(
        self,
        parent: ArrayLike,
        names: Iterable[object] | None = None,
        *,
        lengths: ArrayLike | None = None,
        supports: ArrayLike | None = None,
        weight: float = 1.0,
    ) -> None:
        self._parent, n_leaves = _checked_parents(parent)
        self._names = Names.numbered(n_leaves) if names is None else Names.checked(names)
        if len(self._names) != n_leaves:
            raise InputError(f"the tree has {n_leaves} leaves but {len(self._names)} names")
        self._lengths = _one_per_node("lengths", lengths, len(self._parent))
        self._supports = _one_per_node("supports", supports, len(self._parent))
        if not 0 <= weight < np.inf:
            raise InputError(f"a tree's weight must be finite and not negative, not {weight}")
        self._weight = float(weight)

    @staticmethod
    def _unchecked(
        parent: Ints, names: Names, lengths: Floats | None, supports: Floats | None, weight: float
    ) -> "Tree":
        """The tree of parts that are right by construction. They are not copied."""
        tree = Tree.__new__(Tree)
        tree._parent, tree._names, tree._weight = parent, names, weight
        tree._lengths, tree._supports = lengths, supports
        return tree

    @property
    def parent(self) -> Ints:
        """Each node's parent; -1 for the root, which is last."""
        return read_only(self._parent)

    @property
    def names(self) -> Names:
        """The leaves' names, a tuple; leaf i is node i."""
        return self._names

    @property
    def lengths(self) -> Floats | None:
        """The length of the branch above each node, NaN where missing; None if all are."""
        return None if self._lengths is None else read_only(self._lengths)

    @property
    def supports(self) -> Floats | None:
        """The support of each node's clade, NaN where missing; None if all are."""
        return None if self._supports is None else read_only(self._supports)

    @property
    def weight(self) -> float:
        """How much the tree counts as a source tree."""
        return self._weight

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self._names)

    @property
    def is_binary(self) -> bool:
        """Whether every inner node has two children."""
        return len(self._parent) == 2 * self.n_leaves - 1

    @cached_property
    def _layout(self) -> tuple[Ints, Ints]:
        return lay_out(self._parent, self.n_leaves)

    @cached_property
    def _leaf_at(self) -> Ints:
        """The leaves from left to right."""
        leaves = np.empty(self.n_leaves, np.int32)
        leaves[self._layout[1][: self.n_leaves]] = np.arange(self.n_leaves)
        return leaves

    @cached_property
    def _index(self) -> LcaIndex:
        return self._passing_index()

    def _passing_index(self) -> LcaIndex:
        """An index that the tree does not keep; those of many trees would fill the memory."""
        return index_tree(self._parent, *self._layout)

    def _odd_positions(self, rows: Ints) -> Codes:
        """For each row of three different leaves, which joins last: 0, 1, 2 or `FAN`."""
        if coarse.pays_off(len(rows), self.n_leaves):
            return coarse.odd_positions(self._parent, *self._layout, self._index, rows)
        return odd_positions(self._index, rows)

    def _totals(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each node, the sum of a value over its leaves."""
        size, start = self._layout
        running = np.concatenate([[0], values[self._leaf_at].cumsum()])
        return running[start + size] - running[start]

    def _leaves_under(self, node: int) -> Ints:
        """From left to right."""
        size, start = self._layout
        return self._leaf_at[start[node] : start[node] + size[node]]

    def lca(self, pairs: Rows) -> Ints:
        """The node where each pair of items meets, in constant time a pair."""
        return meet_pairs(self._index, self._locate(as_cells(pairs, 2)))

    def predict(
        self, questions: Triplets | Rows, kind: str | None = None, *, fans: bool = False
    ) -> NDArray[Any]:
        """The odd item of each `a, b, c`, or the nearer one of each `anchor, left, right`.

        Integer ids give ids; names and `Triplets` give names. `kind` is by default that of the
        `Triplets`, else "odd". Where the tree leaves a question open, the answer is a guess that
        does not depend on the order of the columns; with `fans`, it is None (-1 for ids).

        A row of more than three items is answered with the `Tree` that is induced on them.
        """
        if not isinstance(questions, Triplets):
            questions = as_list(questions)
            if widest(questions) > 3:
                return self._induced(questions)
        rows, kind, as_ids = self._ask(questions, kind)
        leaves = self._choose(rows, kind, fans)
        if as_ids and self._names.ids_are_indices:
            return leaves.astype(np.int64)
        if as_ids:
            return np.append(self._names.ids, -1)[leaves]
        return np.append(self._names.array, [None])[leaves]

    def predict_proba(
        self, questions: Triplets | Rows, kind: str | None = None, *, noise: float | None = None
    ) -> Floats:
        """The chance of each answer, if a share `noise` of answers departs from the tree.

        The columns are `a, b, c`, or `left, right`. An open question has equal chances.
        """
        noise = (self._noise or 0.0) if noise is None else noise
        require_share("noise", noise)
        rows, kind, _ = self._ask(questions, kind)
        return self._chances(rows, kind, noise)

    def score(self, data: "Data", *, fans: bool = False) -> float:
        """The weighted share of answers that the tree gives; see `evaluate`."""
        return self.evaluate(data, fans=fans).accuracy

    def evaluate(self, data: "Data", *, fans: bool = False) -> Score:
        """Accuracy, with the share of questions left open.

        An open question earns the chance of a fair guess: 1/3, or 1/2 if anchored. Where the
        answers hold fans, "fan" is a fourth answer and no question is open.

        A source tree of k leaves counts as k - 2 rows, shared among its resolved triplets; with
        `fans`, among all its triplets.
        """
        from oddleaf.core.sources.gather import gather
        from oddleaf.core.sources.support import evaluate

        return evaluate(self, gather(data, fans))

    def _votes(self, rows: Ints, kind: str) -> Floats:
        """For each question, the share of the model that takes each position as odd, or none."""
        return np.eye(4)[self._odd_positions(rows)]

    def _choose(self, rows: Ints, kind: str, fans: bool) -> Ints:
        return scoring.choose(self._odd_positions(rows), rows, self._layout[1], kind, fans)

    def _chances(self, rows: Ints, kind: str, noise: float) -> Floats:
        return scoring.by_position(kind, noise)[self._odd_positions(rows)]

    def _score(self, triplets: Triplets) -> Score:
        rows = scoring.rows_in(self._names, triplets)
        return scoring.evaluate(self._odd_positions(rows), triplets)

    def _earned(self, triplets: Triplets) -> tuple[Floats, Flags]:
        """What each answer earns, and whether the model leaves its question open."""
        rows = scoring.rows_in(self._names, triplets)
        return votes.earned(self._votes(rows, triplets.kind), triplets)

    def _induced(self, tuples: Iterable[Any]) -> NDArray[Any]:
        from oddleaf.core.topology.induce import induce

        trees = []
        for number, items in enumerate(tuples, 1):
            try:
                [leaves] = self._locate(as_cells([items], len(items)))
                trees.append(induce(self, leaves, Names.checked(self._names.array[leaves]))[0])
            except InputError as error:
                raise InputError(error.cause, Location(None, number)) from None
        return np.array(trees, dtype=object)

    def _locate(self, cells: NDArray[Any]) -> Ints:
        if cells.size and cells.dtype != object and self._where.file and not self._names.numeric:
            note("integers count this tree's tips in its file's order; names or Triplets are safer")
        return self._names.locate(cells)

    def _ask(self, questions: Triplets | Rows, kind: str | None) -> tuple[Ints, str, bool]:
        if kind is not None:
            require_choice("kind", kind, KINDS)
        if isinstance(questions, Triplets):
            return scoring.rows_in(self._names, questions), kind or questions.kind, False
        questions, kind = by_title(questions, kind)
        cells = as_cells(questions, 3)
        rows = self._locate(cells)
        require_distinct(rows)
        return rows, kind or "odd", cells.dtype != object

    def to_newick(self) -> str:
        """Newick text, with the lengths and supports that the tree has."""
        text = export.newick(self._parent, self._layout, self._names, self._lengths, self._supports)
        return text if self._weight == 1 else f"[&W {self._weight!r}] {text}"

    def to_linkage(self) -> Floats:
        """A SciPy linkage matrix in which observation i is `names[i]`.

        A node's height is its longest path to a leaf if all branches have lengths, and otherwise
        its number of leaves less one. A polytomy becomes several merges at one height.
        """
        return export.linkage(self._parent, self._layout[0], self._lengths)

    def cut(self, clusters: int, min_size: int = 1) -> Longs:
        """A cluster, from 0, for each of `names`: the tree less the last merges of `to_linkage`.

        Fitted trees often part with single items first. A split that leaves fewer than `min_size`
        items on a side makes no cluster, and such items get -1 if they lie between clusters.

        >>> Tree([4, 4, 5, 5, 6, 6, -1]).cut(2).tolist()
        [0, 0, 1, 1]
        """
        require_whole("the number of clusters", clusters, 1, self.n_leaves)
        require_whole("the least size", min_size, 1, self.n_leaves)
        if clusters == 1:
            return np.zeros(self.n_leaves, np.int64)
        return export.flat_clusters(self.to_linkage(), clusters, min_size)

    def __repr__(self) -> str:
        shown = self.to_newick() if self.n_leaves <= 12 else f"{self.n_leaves:,} leaves"
        return f"<{type(self).__name__}: {shown}>"


def _checked_parents(given: ArrayLike) -> tuple[Ints, int]:
    parent = np.asarray(given)
    if parent.ndim != 1 or parent.size == 0 or parent.dtype.kind not in "iu" or parent[-1] != -1:
        raise InputError("a parent array is a list of integers that ends in -1, for the root")
    above = parent[:-1]
    if np.any(above <= np.arange(len(above))) or np.any(above >= len(parent)):
        raise InputError("in a parent array, each node's parent must come after it")
    degree = np.bincount(above, minlength=len(parent))
    n_leaves = int(np.count_nonzero(degree == 0))
    if np.any(degree[n_leaves:] < 2):
        raise InputError(
            "in a parent array, leaves come first; other nodes have 2 or more children"
        )
    return parent.astype(np.int32), n_leaves


def _one_per_node(what: str, values: ArrayLike | None, n_nodes: int) -> Floats | None:
    if values is None:
        return None
    array = np.array(values, np.float64)
    if array.shape != (n_nodes,) or np.isinf(array).any():
        raise InputError(f"{what} needs a finite number or NaN for each of the {n_nodes} nodes")
    return None if np.isnan(array).all() else array
