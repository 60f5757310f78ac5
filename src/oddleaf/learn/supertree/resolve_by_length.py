"""Resolving what the sources' shapes leave open by their branch lengths."""

import numpy as np

from oddleaf.core.sources.gather import Sources
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.topology.topology import Topology
from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.kernels.jit import kernel
from oddleaf.kernels.unionfind import find, unite


def has_lengths(sources: Sources) -> bool:
    """Whether every source is a tree with a length on each branch."""
    complete = (t.lengths is not None and not np.isnan(t.lengths[:-1]).any() for t in sources.trees)
    return not len(sources.rows) and all(complete)


def resolve_by_height(tree: Topology, sources: Sources) -> Topology:
    """Join each polytomy's children, lowest first, by the mean height at which sources join them.

    That is single linkage. Children that no source relates stay unresolved.
    """
    joined, (_, start) = sources.joined, tree.layout
    by_rank = np.lexsort((tree.index.rank[joined.item], joined.source)).astype(np.int32)
    pairs = np.column_stack([by_rank[:-1], by_rank[1:]])
    source = joined.source[pairs]
    pairs = pairs[(source[:, 0] == source[:, 1]) & (joined.weights[source[:, 0]] > 0)]
    height = _mean_heights(joined.topology.parent, joined.lengths, joined.topology.size)
    heights = height[joined.topology.meet(pairs)]
    # Each neighbour's child of the meeting point is the last one that starts at or before it.
    items = joined.item[pairs]
    meeting = tree.meet(items).astype(np.int64)
    keys = tree.parent[:-1].astype(np.int64) * tree.n_leaves + start[:-1]
    order = np.argsort(keys).astype(np.int32)
    wanted = meeting[:, None] * tree.n_leaves + start[items]
    children = order[np.searchsorted(keys[order], wanted, "right") - 1]
    siblings, same = np.unique(children, axis=0, return_inverse=True)
    mean = np.bincount(same.ravel(), heights) / np.bincount(same.ravel())
    return assemble(_join(tree.parent, siblings[np.argsort(mean, kind="stable")]), tree.n_leaves)


@kernel
def _mean_heights(parent: Ints, lengths: Floats, size: Ints) -> Floats:
    """Each node's mean distance to its leaves."""
    height = np.zeros(len(parent))
    for node in range(len(parent) - 1):
        height[parent[node]] += (height[node] + lengths[node]) * size[node] / size[parent[node]]
    return height


@kernel
def _join(parent: Ints, siblings: Ints) -> Ints:
    joined = np.full(2 * len(parent), -1, np.int32)
    sets, top = np.full(len(parent), -1, np.int32), np.arange(len(parent))
    for node in range(len(parent)):
        joined[node] = parent[node]
    fresh = len(parent)
    for pair in range(len(siblings)):
        first, second = find(sets, siblings[pair, 0]), find(sets, siblings[pair, 1])
        if unite(sets, first, second):
            joined[fresh] = parent[first]
            joined[top[first]] = joined[top[second]] = fresh
            top[find(sets, first)], fresh = fresh, fresh + 1
    return joined
