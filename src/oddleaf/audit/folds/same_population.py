"""Folds that are mixed as finely as the tree allows.

Going up from the leaves, the tips that are still single when they meet at a node form a group. The
groups' paths share no node, so a tip is matched as long as it is the only one of its fold in its
group.
"""

import numpy as np

from oddleaf.core.tree import Tree
from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.jit import kernel

_CLASH = 2.5  # a second tip of a group in one fold is as bad as this many too many of a class


def mixed_folds(tree: Tree, folds: int, classes: Ints, rng: np.random.Generator) -> Ints:
    """Each leaf's fold, with sizes and classes as even as they can be. O(n log n + n folds)."""
    group = _groups(tree.topology.parent, tree.n_leaves)
    # Dealing along the tree spreads each fold over every clade. Rare classes choose first.
    rarity = np.bincount(classes)[classes] + rng.random(len(classes))
    order = np.lexsort((rarity, group, tree.topology.start[group])).astype(np.int32)
    return _deal(order, group, classes, folds, rng)


@kernel
def _groups(parent: Ints, n_leaves: int) -> Ints:
    """For each leaf, the node at which its group forms."""
    singles = np.zeros(len(parent), np.int32)
    singles[:n_leaves] = 1
    for node in range(len(parent) - 1):
        singles[parent[node]] += singles[node] == 1
    group = np.arange(len(parent)).astype(np.int32)
    for node in range(len(parent) - 2, -1, -1):
        if singles[node] == 1:
            group[node] = group[parent[node]]
    return group[:n_leaves]


@kernel
def _deal(order: Ints, group: Ints, classes: Ints, folds: int, rng: np.random.Generator) -> Ints:
    fold = np.empty(len(order), np.int32)
    of_class = np.zeros((classes.max() + 1, folds))
    size, in_group = np.zeros(folds), np.zeros(folds)
    for step, leaf in enumerate(order):
        if step and group[leaf] != group[order[step - 1]]:
            in_group[:] = 0
        best, least = 0, np.inf
        for option in range(folds):
            cost = _CLASH * in_group[option] + of_class[classes[leaf], option]
            cost += 0.3 * size[option] + 0.1 * rng.random()
            if cost < least:
                best, least = option, cost
        fold[leaf] = best
        of_class[classes[leaf], best] += 1
        size[best] += 1
        in_group[best] += 1
    return fold
