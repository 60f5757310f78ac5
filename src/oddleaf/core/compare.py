"""Distances between two trees."""

from dataclasses import dataclass
from math import comb

import numpy as np

from oddleaf.core.topology.clade_standing import SHOWN, standing
from oddleaf.core.topology.induce import induce
from oddleaf.core.topology.shared_triplets import overlap
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, count, some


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
    one = induce(first.topology, shared)[0] if left_out[0] else first.topology
    other = induce(second.topology, in_second[shared])[0]
    alike = sum(sum(part.tolist()) for part in overlap(one, other))
    common = np.count_nonzero(standing(one, other) == SHOWN)
    triplets, nodes = comb(len(shared), 3), one.n_nodes + other.n_nodes
    return Comparison(len(shared), left_out, triplets, triplets - alike, int(nodes - 2 * common))
