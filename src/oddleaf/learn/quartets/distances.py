"""A first tree: neighbour joining on the mean number of nodes between two items in the sources.

That is itself a consistent estimate of the species tree, if no gene lacks a taxon
(Liu and Yu 2011).
"""

import numpy as np

from oddleaf.core.sources.joined import JoinedSources
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.topology.topology import Topology
from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.kernels.jit import kernel, lean_kernel
from oddleaf.parallel.workers import Workers

_STEPS = 10**8  # between two chances to stop


def mean_distances(
    joined: JoinedSources, weights: Floats, n_items: int, workers: Workers
) -> Floats:
    """For each two items, the weighted mean over the sources that hold both; NaN if none does."""
    tree, sums = joined.topology, np.zeros((n_items, n_items, 2))
    # A root of two children is no node of the unrooted tree.
    size, own = tree.size, joined.source[tree.start]
    halves = (np.bincount(tree.parent[:-1]) == 2) & (size == joined.sizes[own])
    depth = _depths(tree.parent, np.where(halves[tree.parent], 0.5, 1.0))
    leaves = tree.leaf_at
    gaps = depth[tree.meet(np.column_stack([leaves[:-1], leaves[1:]]))]
    by_rank = joined.item[leaves], depth[leaves], gaps, weights[joined.source]
    ends = (joined.starts + joined.sizes)[joined.source].astype(np.int32)
    step = 1 + _STEPS // int(joined.sizes.max())
    for low in range(0, len(leaves), step):
        _add_pairs(*by_rank, ends, low, min(low + step, len(leaves)), sums)
        workers.check()
    total, weight = (sums + sums.swapaxes(0, 1)).T
    return np.divide(total, weight, out=np.full(total.shape, np.nan), where=weight > 0)


def neighbour_joining(distances: Floats, workers: Workers) -> Topology:
    """The tree of Saitou and Nei (1987), rooted anywhere, in O(n³). Changes `distances`."""
    n_items = len(distances)
    np.fill_diagonal(distances, 0)
    parent, node = np.full(2 * n_items - 1, -1, np.int32), np.arange(n_items, dtype=np.int32)
    sums = distances.sum(axis=1)
    for left in range(n_items, 1, -1):
        _join_closest(distances, sums, left, node, parent)
        workers.check()
    return assemble(parent, n_items)


@kernel
def _depths(parent: Ints, lengths: Floats) -> Floats:
    depth = np.zeros(len(parent))
    for node in range(len(parent) - 2, -1, -1):
        depth[node] = depth[parent[node]] + lengths[node]
    return depth


@lean_kernel
def _add_pairs(
    item: Ints,
    depth: Floats,
    gaps: Floats,
    weight: Floats,
    ends: Ints,
    low: int,
    high: int,
    sums: Floats,
) -> None:
    """All is by rank. `gaps` has the depth at which each leaf meets the next."""
    for one in range(low, high):
        row, meeting = sums[item[one]], np.inf
        for other in range(one + 1, ends[one] if weight[one] else 0):
            meeting = min(meeting, gaps[other - 1])
            row[item[other], 0] += weight[one] * (depth[one] + depth[other] - 2 * meeting)
            row[item[other], 1] += weight[one]


@lean_kernel
def _join_closest(distances: Floats, sums: Floats, left: int, node: Ints, parent: Ints) -> None:
    """Join two of the first `left` rows into one, and move the last into the other's place."""
    least, one, other, last = np.inf, 0, 1, left - 1
    for j in range(left):
        for i in range(j):
            value = (left - 2) * distances[j, i] - sums[i] - sums[j]
            if value < least:
                least, one, other = value, i, j
    fresh, between = len(parent) + 1 - left, distances[one, other]
    parent[node[one]] = parent[node[other]] = fresh
    node[one], sums[one] = fresh, 0
    for k in range(left):
        if k != one and k != other:
            new = (distances[one, k] + distances[other, k] - between) / 2
            sums[k] += new - distances[one, k] - distances[other, k]
            sums[one] += new
            distances[one, k] = distances[k, one] = new
    for k in range(left):
        distances[other, k] = distances[k, other] = distances[last, k]
    node[other], sums[other], distances[other, other] = node[last], sums[last], 0
