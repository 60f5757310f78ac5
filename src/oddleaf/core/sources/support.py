"""How a tree stands to the source trees it was learned from."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddleaf.core.compare import CONTRADICTED, LEFT_OPEN, SHOWN, standing
from oddleaf.core.names import unknown_item
from oddleaf.core.scoring import Score
from oddleaf.core.sources.gather import Data, Grove, Sources, gather
from oddleaf.core.topology.induce import induce
from oddleaf.core.topology.shared_triplets import overlap, resolved_by_node
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError
from oddleaf.kernels.arrays import Floats, Ints, Longs
from oddleaf.kernels.jit import kernel


class _Counts(NamedTuple):
    """By source: the triplets that it states; those the tree misses; those it leaves open."""

    stated: Floats
    missed: Floats
    left_open: Floats


class Paths(NamedTuple):
    bottom: Ints
    top: Ints
    source: Ints


class Support:
    """What each source says of each clade of a tree. Made by `oddleaf.support`.

    On its own leaves, a source *supports* a clade that it has too, and *contradicts* one that
    overlaps a clade of its own without either holding the other.
    """

    def __init__(self, tree: Tree, forest: Grove, leaves: Ints, hard: bool) -> None:
        self._tree, self._forest, self._hard = tree, forest, hard
        self._induced, self._node = induce(tree, leaves, forest.tree.names, forest.source)

    @property
    def disagreement(self) -> Floats:
        """For each source, the share of its resolved triplets that the tree does not show."""
        counts = self._counts
        return counts.missed / counts.stated.clip(min=1)

    @cached_property
    def supporting(self) -> list[Longs]:
        """For each node of the tree, the positions of the sources that support its clade."""
        return self._sources_by_node(SHOWN)

    @cached_property
    def contradicting(self) -> list[Longs]:
        """For each node of the tree, the positions of the sources that contradict its clade."""
        return self._sources_by_node(CONTRADICTED)

    @property
    def shares(self) -> Floats:
        """For each node, the supporting share of the weight that takes a side; NaN if none does."""
        pro, contra = self._weight_by_node(SHOWN), self._weight_by_node(CONTRADICTED)
        return np.divide(pro, pro + contra, out=np.full(len(pro), np.nan), where=pro + contra > 0)

    @cached_property
    def _counts(self) -> _Counts:
        """Python integers throughout, since the sums over a large forest overflow."""
        forest, sizes = self._forest, self._forest.sizes.astype(object)
        shared = overlap(forest.tree, self._induced, skip_root=len(sizes) > 1)
        resolved, fans = (np.add.reduceat(part.astype(object), forest.starts) for part in shared)
        # In the forest, each pair of a source is also resolved against every other source's leaf.
        resolved -= sizes * (sizes - 1) // 2 * (len(forest.item) - sizes)
        triplets = sizes * (sizes - 1) * (sizes - 2) // 6
        if self._hard:
            parts = triplets, triplets - resolved - fans, 0 * triplets
        else:
            stated, in_tree = self._resolved(forest.tree), self._resolved(self._induced)
            parts = stated, stated - resolved, triplets - in_tree - fans
        return _Counts(*(np.array(part, np.float64) for part in parts))

    def _resolved(self, tree: Tree) -> Longs:
        """By source, the triplets resolved in the forest, or in the trees induced beside it."""
        source, sizes = self._forest.source[tree._layout[1]], self._forest.sizes
        real = slice(len(source) - (len(sizes) > 1))
        totals = np.zeros(len(sizes), np.uint64)
        np.add.at(totals, source[real], resolved_by_node(tree, sizes[source])[real].view(np.uint64))
        return totals.astype(object)

    @cached_property
    def _paths(self) -> dict[int, Paths]:
        """By standing, the induced clades: each stands for a path of the tree's own clades."""
        induced, node = self._induced, self._node
        stands = standing(induced, self._forest.tree)
        if self._hard:
            stands[stands == LEFT_OPEN] = CONTRADICTED
        clades = np.arange(induced.n_leaves, len(node) - 1)
        clades = clades[node[induced._parent[clades]] < len(self._tree._parent)]
        source = self._forest.source[induced._layout[1]]
        clades = clades[self._forest.weights[source[clades]] > 0]
        chosen = {side: clades[stands[clades] == side] for side in (SHOWN, LEFT_OPEN, CONTRADICTED)}
        return {s: Paths(node[c], node[induced._parent[c]], source[c]) for s, c in chosen.items()}

    def _weight_by_node(self, side: int) -> Floats:
        bottom, top, source = self._paths[side]
        weights = self._forest.weights[source]
        # Counting too keeps rounding from leaving a trace of weight where no path runs.
        parent = self._tree._parent
        present = _along_paths(parent, bottom, top, np.ones(len(weights))) > 0
        return _along_paths(parent, bottom, top, weights) * present

    def _sources_by_node(self, side: int) -> list[Longs]:
        parent, (node, top, source) = self._tree._parent, self._paths[side]
        nodes, sources = [node[:0]], [source[:0]]
        while len(node):
            nodes.append(node)
            sources.append(source)
            going = parent[node] != top
            node, top, source = parent[node][going], top[going], source[going]
        node, source = np.concatenate(nodes), np.concatenate(sources)
        ends = np.bincount(node, minlength=len(parent)).cumsum()
        return np.split(source[np.lexsort((source, node))].astype(np.int64), ends[:-1])


def support(
    tree: Tree, sources: Data, *, fans: bool = False, weights: Sequence[float] | None = None
) -> Support:
    """How a tree stands to a list of source trees, in O(N log N) for N leaves in all.

    With `fans`, a source's polytomy is a claim too: it counts among the source's triplets, and
    contradicts any clade that resolves it.
    """
    gathered = gather(sources, fans, weights)
    if len(gathered.rows) or not gathered.trees:
        raise InputError("support is counted over source trees, and takes no table of answers")
    return support_in(tree, gathered)


def support_in(tree: Tree, sources: Sources) -> Support:
    """The support among the trees of `sources`."""
    forest = sources.forest
    leaves = tree.names.find(sources.names)[forest.item]
    if leaves.min() < 0:
        leaf = int(leaves.argmin())
        raise unknown_item(
            sources.names[forest.item[leaf]], tree.names, sources.location(forest.source[leaf])
        )
    return Support(tree, forest, leaves, sources.hard)


def evaluate(tree: Tree, sources: Sources, *, allow_silence: bool = False) -> Score:
    """The score on rows and source trees, a tree counting as `Grove.mass` rows.

    With `allow_silence`, trees that resolve nothing are fully agreed with, and no error.
    """
    if not sources.trees:
        return tree._score(sources.rows)
    counts = support_in(tree, sources)._counts
    mass, stated = sources.forest.mass * (counts.stated > 0), counts.stated.clip(min=1)
    total, ties = mass.sum(), mass @ (counts.left_open / stated)
    earned = total - mass @ (counts.missed / stated) + ties / 3
    if sources.rows._weights.any():
        rows, weight = evaluate(tree, Sources(sources.rows, (), False)), sources.rows._weights.sum()
        total, earned, ties = (
            total + weight,
            earned + weight * rows.accuracy,
            ties + weight * rows.ties,
        )
    if total == 0 and allow_silence:
        total = earned = 1.0
    if total == 0:
        raise InputError(
            "the trees resolve no triplet, so there is nothing to score", sources.files
        )
    chance = 1 / 4 if sources.has_fans else 1 / 3
    return Score(float(earned / total), float(ties / total), len(sources.weights), chance)


@kernel
def _along_paths(parent: Ints, bottom: Ints, top: Ints, weights: Floats) -> Floats:
    """For each node, the weight of the paths that include it; a path stops short of its top."""
    total = np.zeros(len(parent))
    for path in range(len(bottom)):
        total[bottom[path]] += weights[path]
        total[top[path]] -= weights[path]
    for node in range(len(parent) - 1):
        total[parent[node]] += total[node]
    return total
