"""The tree that an audit or a split works on."""

from typing import NamedTuple

import numpy as np

from oddleaf.core.edit import looks_unrooted, root_above
from oddleaf.core.names import Names
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError
from oddleaf.kernels.arrays import Flags, Ints


class Prepared(NamedTuple):
    tree: Tree
    collapsed: int
    """The number of inner branches that were too short to count."""
    floor: tuple[float, int] | None
    """If none was asked for, a least length worth collapsing, and how many branches have it."""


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
    unrooted, n_nodes = looks_unrooted(tree), len(tree._parent)
    # Collapsing comes first: dropping tips would add short branches up to long ones.
    if tree._lengths is not None and (tree._lengths[tree.n_leaves : -1] <= min_length).any():
        tree = _rebuilt(tree, tree.names, None, tree._lengths <= min_length)
    collapsed, floor = n_nodes - len(tree._parent), None if min_length else _floor(tree)
    if len(leaves) < tree.n_leaves:
        tree = _rebuilt(tree, Names(tree.names.array[leaves]), leaves)
    if unrooted and tree.n_leaves > 2:
        below = tree._layout[0] if centre is None else tree._totals(centre)
        tree = root_above(tree, int(np.abs(2 * below[:-1] - below[-1]).argmin()))
    return Prepared(tree, collapsed, floor)


def _rebuilt(tree: Tree, names: Names, leaves: Ints | None, short: Flags | None = None) -> Tree:
    return assemble(
        tree._parent, names, leaves, lengths=tree._lengths, collapse=short, labels=tree._labels
    )


def is_symmetric(tree: Tree) -> bool:
    """Whether it is a complete binary tree with, if it has lengths, one length at each level."""
    size, lengths = tree._layout[0], tree._lengths
    if tree._unrooted or not tree.is_binary or (2 * size[:-1] != size[tree._parent[:-1]]).any():
        return False
    if lengths is None:
        return True
    _, first, level = np.unique(size[:-1], return_index=True, return_inverse=True)
    return np.allclose(lengths[:-1], lengths[first][level], rtol=1e-6, atol=0, equal_nan=True)


def _floor(tree: Tree) -> tuple[float, int] | None:
    """A tiny length that many inner branches share, and their number.

    Programs that cannot write a polytomy resolve it arbitrarily, by branches of their least length.
    """
    if tree._lengths is None:
        return None
    inner = tree._lengths[tree.n_leaves : -1]
    inner = inner[inner > 0]
    if not len(inner) or inner.min() > 0.05 * np.nanmean(tree._lengths[:-1]):
        return None
    shortest = inner[inner <= 2 * inner.min()]
    many = len(shortest) >= max(3, len(inner) / 50)
    return (float(shortest.max()), len(shortest)) if many else None
