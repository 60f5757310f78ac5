"""Disjoint sets in one array: a root holds minus the size of its set, other entries a link."""

import numpy as np

from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.jit import kernel, lean_kernel


@lean_kernel
def find(sets: Ints, item: int) -> int:
    """The root of the item's set, halving the path to it."""
    while sets[item] >= 0:
        above = sets[item]
        if sets[above] < 0:
            return above
        sets[item] = sets[above]
        item = sets[above]
    return item


@lean_kernel
def unite(sets: Ints, first: int, second: int) -> bool:
    """Join two items' sets, the smaller under the larger. False if they were one already."""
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
    """Each item's set, numbered from 0."""
    label, n_sets = np.empty(len(sets), np.int32), 0
    for item in range(len(sets)):
        if sets[item] < 0:
            label[item], n_sets = n_sets, n_sets + 1
    for item in range(len(sets)):
        label[item] = label[find(sets, item)]
    return label


@kernel
def components(n_items: int, edges: Ints) -> Ints:
    """Each item's connected component, numbered from 0. An edge is a row's first two entries."""
    sets = np.full(n_items, -1, np.int32)
    for edge in range(len(edges)):
        unite(sets, edges[edge, 0], edges[edge, 1])
    return labels(sets)
