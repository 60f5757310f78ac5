"""A binary tree whose subtrees can be cut off and attached elsewhere.

Each node has a key, and the keys increase from left to right, as in a search tree. So comparing
keys leads from the root to any leaf, or to the node where two leaves meet. Keys are spaced widely,
so that a move usually changes only those of the moved subtree.
"""

from typing import Any, NamedTuple

import numpy as np

from oddleaf.kernels.arrays import Flags, Ints, Longs
from oddleaf.kernels.jit import interpreted_up_to, lean_kernel

KEY_RANGE = 1 << 62


class Movable(NamedTuple):
    """The tree's arrays, indexed by node.

    The last node is an extra one above the root, so that the root too has a parent. The root is its
    first child.
    """

    parent: Ints
    child: Ints
    """Each node's left and right child; a leaf has -1 for both."""
    size: Ints
    """The number of leaves under each node."""
    flat: Flags
    """Whether the branch above a node is collapsed. Nodes so joined stand for one polytomy."""
    key: Longs
    stack: Ints
    """Working space for `list_members`."""
    members: Ints
    """The nodes that `list_members` listed last."""


def movable(parent: Ints, size: Ints, flat: Flags) -> Movable:
    """Return a changeable copy of a binary tree's arrays."""
    stem = len(parent)
    child = np.full((stem + 1, 2), -1, np.int32)
    child[size[-1] : stem] = np.argsort(parent[:-1], kind="stable").reshape(-1, 2)
    child[stem, 0] = stem - 1
    tree = Movable(
        np.append(parent[:-1], np.array([stem, -1], np.int32)),
        child,
        np.append(size, np.int32(0)),
        np.append(flat, False),
        np.full(stem + 1, KEY_RANGE, np.int64),
        np.empty(stem + 1, np.int32),
        np.empty(stem + 1, np.int32),
    )
    spread_keys(tree, stem - 1, 0, KEY_RANGE)
    return tree


@lean_kernel
def _replace(parent: Ints, child: Ints, size: Ints, old: Any, new: Any, change: Any) -> int:
    """Put one node in another's place, and change the sizes above it. Returns the steps taken."""
    node, steps = parent[old], 0
    child[node, 1 if child[node, 1] == old else 0], parent[new] = new, node
    while node >= 0:
        size[node] += change
        node = parent[node]
        steps += 1
    return steps


@lean_kernel
def prune(tree: Movable, node: int, sibling: int) -> int:
    """Cut off the subtree under `node` along with its parent, whose place `sibling` takes.

    Returns the number of steps taken, which callers count against their budget of work.
    """
    joint = np.int64(tree.parent[node])
    tree.flat[sibling] &= tree.flat[joint]
    return _replace(tree.parent, tree.child, tree.size, joint, sibling, -np.int64(tree.size[node]))


@lean_kernel
def list_members(tree: Movable, top: int) -> int:
    """Write the nodes of the subtree under `top` into `tree.members`, and return their number.

    They are listed from left to right, so the leaves stand at the even positions.
    """
    node, depth, listed = top, 0, 0
    while True:
        while tree.child[node, 0] >= 0:
            tree.stack[depth] = node
            node, depth = tree.child[node, 0], depth + 1
        tree.members[listed] = node
        if depth == 0:
            return listed + 1
        depth -= 1
        tree.members[listed + 1] = tree.stack[depth]
        node, listed = tree.child[tree.stack[depth], 1], listed + 2


@interpreted_up_to(tree=20_000)
@lean_kernel
def spread_keys(tree: Movable, top: int, low: int, high: int) -> None:
    """Space the keys under `top` evenly between two bounds."""
    n_members = list_members(tree, top)
    gap = (high - low) // (n_members + 1)
    for position in range(n_members):
        tree.key[tree.members[position]] = low + (position + 1) * gap


@lean_kernel
def graft(tree: Movable, node: int, place: int, elsewhere: bool) -> int:
    """Attach a pruned subtree as the sibling of `place`, and return the steps taken.

    The subtree's old parent joins the two, so no node changes its number. `elsewhere` may be false
    only if the subtree goes back to where it was, in which case it keeps its keys.
    """
    joint, moved = np.int64(tree.parent[node]), np.int64(tree.size[node])
    steps = _replace(tree.parent, tree.child, tree.size, place, joint, moved)
    tree.parent[place], tree.size[joint] = joint, tree.size[place] + moved
    if elsewhere:
        tree.child[joint, 0], tree.child[joint, 1] = node, place
        steps += _fit_keys(tree, joint)
    return 3 * steps


@lean_kernel
def _fit_keys(tree: Movable, joint: np.int64) -> int:
    """Give `joint` and its left subtree keys from the gap before the keys of its right subtree.

    If the gap is too narrow, the whole tree gets new keys. Returns the steps taken.
    """
    node, leftmost, above, steps = tree.child[joint, 0], tree.child[joint, 1], joint, 0
    while tree.child[leftmost, 0] >= 0:
        leftmost, steps = tree.child[leftmost, 0], steps + 1
    while tree.parent[above] >= 0 and tree.child[tree.parent[above], 0] == above:
        above = tree.parent[above]
    low = tree.key[tree.parent[above]] if tree.parent[above] >= 0 else 0
    gap = (tree.key[leftmost] - low) // (2 * tree.size[node] + 1)
    high = tree.key[joint] = tree.key[leftmost] - gap
    if gap == 0:
        node, low, high, steps = tree.child[-1, 0], 0, KEY_RANGE, len(tree.key)
    spread_keys(tree, node, low, high)
    return steps
