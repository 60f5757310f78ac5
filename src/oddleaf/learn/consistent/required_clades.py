"""Clades that a result must show."""

import numpy as np

from oddleaf.core.names import Names
from oddleaf.core.sources.gather import Sources
from oddleaf.core.sources.support import support
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets
from oddleaf.kernels.arrays import Flags, Ints, Longs
from oddleaf.kernels.lca import meet_pairs
from oddleaf.learn.consistent.constraints import of_sources, spell_out
from oddleaf.learn.data.payoffs import Evidence, evidence_of

_MOST_SPELLED = 10**6


class Required:
    """A constraint tree, or none, as the learners use it."""

    def __init__(self, tree: Tree | None, names: Names) -> None:
        self.tree = tree
        nothing = Triplets([], names=names)
        self.evidence = None if tree is None else binding(Sources(nothing, (tree,), False))
        """Rows that keep a search within the constraint; None also if they would be too many."""

    def impose(self, guide: Tree) -> Tree:
        """The guide if it shows the constraint, else a tree like it that does."""
        if self.tree is None or not support(guide, self.tree).disagreement.any():
            return guide
        return project(guide, self.tree)


def binding(sources: Sources) -> Evidence | None:
    """Rows that a tree shows exactly if it shows the sources; None if they would be too many."""
    spelled = spell_out(of_sources(sources), _MOST_SPELLED + len(sources.rows))
    if spelled is None:
        return None
    return evidence_of(Triplets(spelled[0], names=sources.names, fans=spelled[1]), "odd")


def project(guide: Tree, constraint: Tree) -> Tree:
    """Split as the guide does, moving each required clade whole to where most of it lies.

    Costs O(n log n) for each level down to the last required clade.
    """
    n_items = guide.n_leaves
    leaf_of = constraint.names.find(guide.names)
    parent, pending = [-1] * n_items, [(guide._leaf_at, -1)]
    while pending:
        items, above = pending.pop()
        if len(items) == 1:
            parent[items[0]] = above
            continue
        parent.append(above)
        side = _sides(guide, items, _blocks(constraint, leaf_of[items]))
        order = np.argsort(side, kind="stable")
        parts = np.split(items[order], np.flatnonzero(np.diff(side[order])) + 1)
        pending += [(part, len(parent) - 1) for part in parts]
    return assemble(np.array(parent, np.int32), guide.names)


def _top_split(tree: Tree, leaves: Ints) -> Longs:
    """For leaves in left-to-right order, which child of their common ancestor holds each."""
    meetings = meet_pairs(tree._index, np.column_stack([leaves[:-1], leaves[1:]]))
    return np.append(0, np.cumsum(meetings == meetings.max(initial=0)))


def _blocks(constraint: Tree, leaves: Ints) -> Longs:
    """Number the sets of items that must stay together; an item of leaf -1 is free."""
    block, bound = np.arange(len(leaves)) + len(leaves), np.flatnonzero(leaves >= 0)
    if len(bound):
        bound = bound[np.argsort(constraint._index.rank[leaves[bound]])]
        block[bound] = _top_split(constraint, leaves[bound])
    return np.unique(block, return_inverse=True)[1]


def _sides(guide: Tree, items: Ints, block: Longs) -> Longs:
    """Each item's side. If all blocks choose the same one, only the items there vote again."""
    voters: Flags = np.ones(len(items), bool)
    while True:
        side = np.full(len(items), -1)
        side[voters] = _top_split(guide, items[voters])
        codes, votes = np.unique(block[voters] * len(items) + side[voters], return_counts=True)
        chosen = np.empty(block.max() + 1, np.int64)
        for_block, for_side = np.divmod(codes[np.lexsort((votes, codes // len(items)))], len(items))
        winning = np.append(np.diff(for_block) != 0, True)
        chosen[for_block[winning]] = for_side[winning]
        if chosen.min() < chosen.max():
            return chosen[block]
        voters = side == chosen[0]
