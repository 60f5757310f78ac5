"""How each clade of one tree stands in another: shown, left open or contradicted."""

import numpy as np

from oddleaf.core.topology.topology import Topology
from oddleaf.kernels.arrays import Codes, Ints
from oddleaf.kernels.jit import interpreted_up_to, kernel
from oddleaf.kernels.lca import LcaIndex, meet_ranks

CONTRADICTED, LEFT_OPEN, SHOWN = -1, 0, 1


def standing(tree: Topology, other: Topology) -> Codes:
    """Whether `other`, on the same leaves, shows, leaves open or contradicts each clade. O(n).

    Cut the clade into the fewest whole clades of `other`. One piece means it is shown; pieces that
    are all children of one node mean it is left open.
    """
    cover = _covers(tree.parent, other.index)
    return _standing(tree.parent, other.parent, cover, _covers(other.parent, tree.index))


@interpreted_up_to(parent=5000)
@kernel
def _covers(parent: Ints, index: LcaIndex) -> Ints:
    """For each node, the lowest node of the indexed tree that holds all its leaves."""
    n_leaves = len(index.rank)
    low, high = np.full(len(parent), n_leaves, np.int32), np.zeros(len(parent), np.int32)
    cover = np.empty(len(parent), np.int32)
    for node in range(len(parent)):
        if node < n_leaves:
            cover[node], low[node], high[node] = node, index.rank[node], index.rank[node]
        else:
            cover[node] = meet_ranks(index.table, low[node], high[node])
        if parent[node] >= 0:
            low[parent[node]] = min(low[parent[node]], low[node])
            high[parent[node]] = max(high[parent[node]], high[node])
    return cover


@interpreted_up_to(parent=5000)
@kernel
def _standing(parent: Ints, other: Ints, cover: Ints, covered_by: Ints) -> Codes:
    depth = np.zeros(len(other), np.int64)
    pieces, depths = np.zeros(len(parent), np.int64), np.zeros(len(parent), np.int64)
    pieces[-1] = 1
    for node in range(len(other) - 2, -1, -1):
        # The node is a piece of each clade that holds it but not its parent.
        depth[node] = depth[other[node]] + 1
        pieces[covered_by[node]] += 1
        pieces[covered_by[other[node]]] -= 1
        depths[covered_by[node]] += depth[node]
        depths[covered_by[other[node]]] -= depth[node]
    result = np.empty(len(parent), np.int8)
    for node in range(len(parent)):
        siblings = depths[node] == pieces[node] * (depth[cover[node]] + 1)
        result[node] = SHOWN if pieces[node] == 1 else LEFT_OPEN if siblings else CONTRADICTED
        if parent[node] >= 0:
            pieces[parent[node]] += pieces[node]
            depths[parent[node]] += depths[node]
    return result
