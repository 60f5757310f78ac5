"""Disjoint sets (union-find) in one array, at nearly constant amortised time an operation.

Each set is a tree of items. The root's entry is minus the size of the set, and any other item's
entry is its parent. So an array filled with -1 has each item in a set of its own.
"""

import numpy as np

from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.jit import interpreted_up_to, kernel, lean_kernel


@lean_kernel
def find(sets: Ints, item: int) -> int:
    """Return the root of the item's set, and halve the path to it for later calls."""
    while sets[item] >= 0:
        above = sets[item]
        if sets[above] < 0:
            return above
        sets[item] = sets[above]
        item = sets[above]
    return item


@lean_kernel
def unite(sets: Ints, first: int, second: int) -> bool:
    """Join two items' sets, and return whether they were apart before."""
    first, second = find(sets, first), find(sets, second)
    if first == second:
        return False
    if sets[first] > sets[second]:
        first, second = second, first
    sets[first] += sets[second]
    sets[second] = first
    return True


@kernel
def labels(sets: Ints) -> Ints:
    """Number the sets from 0, and return the number of each item's set."""
    label, n_sets = np.empty(len(sets), np.int32), 0
    for item in range(len(sets)):
        if sets[item] < 0:
            label[item], n_sets = n_sets, n_sets + 1
    for item in range(len(sets)):
        label[item] = label[find(sets, item)]
    return label


@interpreted_up_to(edges=30_000)
@kernel
def components(n_items: int, edges: Ints) -> Ints:
    """Number a graph's connected components from 0, and return the number of each item's.

    The first two entries in each row of `edges` are the ends of an edge; any others are ignored.
    """
    sets = np.full(n_items, -1, np.int32)
    for edge in range(len(edges)):
        unite(sets, edges[edge, 0], edges[edge, 1])
    return labels(sets)
