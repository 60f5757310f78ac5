"""Disjoint sets in one array: a root holds minus the size of its set, other entries a link."""

from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.jit import lean_kernel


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
