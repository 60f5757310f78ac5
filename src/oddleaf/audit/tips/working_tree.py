"""The tree that an audit or a split works on."""

from typing import NamedTuple

import numpy as np

from oddleaf.core.edit import contracted, restricted, root_above
from oddleaf.core.named_tree import is_unrooted
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError
from oddleaf.kernels.arrays import Flags, Ints


class Prepared(NamedTuple):
    tree: Tree
    collapsed: int
    """The number of inner branches that were too short to count."""
    floor: tuple[float, int] | None
    """If the caller gave no least length: a tiny one that many branches share, and their number."""


def require_tree(tree: object) -> None:
    """Refuse anything but one tree."""
    if not isinstance(tree, Tree):
        raise InputError(
            f"expected one Tree, not a {type(tree).__name__}; take read_trees(path)[0]"
        )


def prepare(
    tree: Tree, leaves: Ints, min_length: float = 0.0, centre: Flags | None = None
) -> Prepared:
    """The tree over some leaves, in their order, without inner branches up to `min_length`.

    An unrooted tree is rooted where it halves its leaves, or those marked in `centre`. That changes
    no matching, and lets a group on either side of a branch be named as a clade.
    """
    if not 0 <= min_length < np.inf:
        raise InputError(
            f"the least branch length must be finite and not negative, not {min_length}"
        )
    unrooted, n_nodes = is_unrooted(tree), tree.topology.n_nodes
    # Collapsing comes first: dropping tips would add short branches up to long ones.
    if tree.lengths is not None and (tree.lengths[tree.n_leaves : -1] <= min_length).any():
        tree = contracted(tree, tree.lengths <= min_length)
    collapsed, floor = n_nodes - tree.topology.n_nodes, None if min_length else _floor(tree)
    if len(leaves) < tree.n_leaves:
        tree = restricted(tree, leaves)
    if unrooted and tree.n_leaves > 2:
        below = tree.topology.size if centre is None else tree.topology.totals(centre)
        tree = root_above(tree, int(np.abs(2 * below[:-1] - below[-1]).argmin()))
    return Prepared(tree, collapsed, floor)


def is_symmetric(tree: Tree) -> bool:
    """Whether it is a complete binary tree with, if it has lengths, one length at each level."""
    size, lengths = tree.topology.size, tree.lengths
    if (
        tree.rooted is False
        or not tree.is_binary
        or (2 * size[:-1] != size[tree.topology.parent[:-1]]).any()
    ):
        return False
    if lengths is None:
        return True
    _, first, level = np.unique(size[:-1], return_index=True, return_inverse=True)
    return np.allclose(lengths[:-1], lengths[first][level], rtol=1e-6, atol=0, equal_nan=True)


def _floor(tree: Tree) -> tuple[float, int] | None:
    """A tiny length that many inner branches share, and their number.

    Programs that cannot write a polytomy resolve it arbitrarily, by branches of their least length.
    """
    if tree.lengths is None:
        return None
    inner = tree.lengths[tree.n_leaves : -1]
    inner = inner[inner > 0]
    if not len(inner) or inner.min() > 0.05 * np.nanmean(tree.lengths[:-1]):
        return None
    shortest = inner[inner <= 2 * inner.min()]
    many = len(shortest) >= max(3, len(inner) / 50)
    return (float(shortest.max()), len(shortest)) if many else None
