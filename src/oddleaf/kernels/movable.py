"""A binary tree whose subtrees can be moved.

Nodes carry keys in left-to-right order, so it is a search tree: a leaf is found from the root.
"""

from typing import NamedTuple

import numpy as np

from oddleaf.kernels.arrays import Flags, Ints, Longs
from oddleaf.kernels.jit import lean_kernel

KEY_RANGE = 1 << 62


class Movable(NamedTuple):
    """The last node is a stem, whose first child is the root."""

    parent: Ints
    child: Ints
    size: Ints
    flat: Flags
    """Whether the branch above a node is collapsed; that is how a polytomy is held."""
    key: Longs
    stack: Ints
    members: Ints


def movable(parent: Ints, size: Ints, flat: Flags) -> Movable:
    """A changeable copy of a binary tree's arrays."""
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
def _replace(tree: Movable, old: int, new: int) -> None:
    above = tree.parent[old]
    tree.child[above, int(tree.child[above, 1] == old)] = new
    tree.parent[new] = above


@lean_kernel
def _resize_above(tree: Movable, node: int, change: int) -> int:
    steps = 0
    while tree.parent[node] >= 0:
        node = tree.parent[node]
        tree.size[node] += change
        steps += 1
    return steps


@lean_kernel
def prune(tree: Movable, node: int, sibling: int) -> int:
    """Take a subtree and its parent out. Like `graft`, it returns the steps that it took."""
    tree.flat[sibling] &= tree.flat[tree.parent[node]]
    _replace(tree, tree.parent[node], sibling)
    return _resize_above(tree, sibling, -tree.size[node])


@lean_kernel
def list_members(tree: Movable, top: int) -> int:
    """Fill `members` with the nodes under `top`; leaves stand at the even positions."""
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


@lean_kernel
def spread_keys(tree: Movable, top: int, low: int, high: int) -> None:
    """Space the keys under `top` evenly between two bounds."""
    n_members = list_members(tree, top)
    gap = (high - low) // (n_members + 1)
    for position in range(n_members):
        tree.key[tree.members[position]] = low + (position + 1) * gap


@lean_kernel
def graft(tree: Movable, node: int, place: int, elsewhere: bool) -> int:
    """Hang the subtree beside `place`, reusing its old parent so that node numbers persist."""
    joint = tree.parent[node]
    _replace(tree, place, joint)
    tree.parent[place] = joint
    tree.size[joint] = tree.size[place] + tree.size[node]
    steps = _resize_above(tree, joint, tree.size[node])
    if elsewhere:
        tree.child[joint, 0], tree.child[joint, 1] = node, place
        steps += _fit_keys(tree, joint)
    return 3 * steps


@lean_kernel
def _fit_keys(tree: Movable, joint: int) -> int:
    """Key a new node and its left subtree into the gap before its right one."""
    node, leftmost, above, steps = tree.child[joint, 0], tree.child[joint, 1], joint, 0
    while tree.child[leftmost, 0] >= 0:
        leftmost, steps = tree.child[leftmost, 0], steps + 1
    while tree.parent[above] >= 0 and tree.child[tree.parent[above], 0] == above:
        above = tree.parent[above]
    low = tree.key[tree.parent[above]] if tree.parent[above] >= 0 else 0
    gap = (tree.key[leftmost] - low) // (2 * tree.size[node] + 1)
    if gap == 0:
        spread_keys(tree, tree.child[-1, 0], 0, KEY_RANGE)
        return len(tree.key)
    tree.key[joint] = tree.key[leftmost] - gap
    spread_keys(tree, node, low, tree.key[joint])
    return steps
