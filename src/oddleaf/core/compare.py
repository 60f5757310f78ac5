"""Distances between two trees, and how the clades of one stand to the other."""

from dataclasses import dataclass
from math import comb

import numpy as np

from oddleaf.core.names import Names
from oddleaf.core.topology.induce import induce
from oddleaf.core.topology.shared_triplets import overlap
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, count, some
from oddleaf.kernels.arrays import Codes, Ints
from oddleaf.kernels.jit import kernel
from oddleaf.kernels.lca import LcaIndex, meet_ranks

CONTRADICTED, LEFT_OPEN, SHOWN = -1, 0, 1


@dataclass(frozen=True)
class Comparison:
    """Two trees, on the leaves that they share."""

    leaves: int
    left_out: tuple[int, int]
    """How many leaves are only in the first tree, and only in the second."""
    triplets: int
    triplet_distance: int
    """The sets of three leaves that the trees show differently; a fan is a fourth shape."""
    rf: int
    """The rooted Robinson-Foulds distance: the clades that are in just one of the trees."""


def compare(first: Tree, second: Tree) -> Comparison:
    """Exact distances on the shared leaves, in O(n log n) at any degree.

    >>> compare(Tree([3, 3, 4, 4, -1], "abc"), Tree([3, 3, 4, 4, -1], "acb")).rf
    2
    """
    for tree in (first, second):
        if not isinstance(tree, Tree):
            raise InputError("compare takes two trees; read_trees gives a list, so pick from it")
    in_second = second.names.find(first.names)
    shared = np.flatnonzero(in_second >= 0).astype(np.int32)
    if len(shared) < min(3, first.n_leaves, second.n_leaves):
        raise InputError(
            f"the trees share {count(len(shared), 'tip')}, too few to compare; check that names "
            f"such as {some(first.names, 2)} and {some(second.names, 2)} are spelled alike"
        )
    left_out = first.n_leaves - len(shared), second.n_leaves - len(shared)
    names = Names(first.names.array[shared]) if left_out[0] else first.names
    first = induce(first, shared, names)[0] if left_out[0] else first
    second = induce(second, in_second[shared], names)[0]
    alike = sum(sum(part.tolist()) for part in overlap(first, second))
    common = np.count_nonzero(standing(first, second) == SHOWN)
    triplets, nodes = comb(len(shared), 3), len(first._parent) + len(second._parent)
    return Comparison(len(shared), left_out, triplets, triplets - alike, int(nodes - 2 * common))


def standing(tree: Tree, other: Tree) -> Codes:
    """Whether `other`, on the same leaves, shows, leaves open or contradicts each clade. O(n).

    Cut the clade into the fewest whole clades of `other`. One piece means it is shown; pieces that
    are all children of one node mean it is left open.
    """
    cover = _covers(tree._parent, other._index)
    return _standing(tree._parent, other._parent, cover, _covers(other._parent, tree._index))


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
