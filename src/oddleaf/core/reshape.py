"""Making a `Tree` from nodes in any order, and one tree from another."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from oddleaf.core.names import Names
from oddleaf.core.tree import Tree
from oddleaf.kernels.arrays import Flags, Floats, Ints
from oddleaf.kernels.jit import kernel


def assemble(
    parent: Ints,
    names: Iterable[str],
    leaves: Ints | None = None,
    *,
    lengths: Floats | None = None,
    supports: Floats | None = None,
    collapse: Flags | None = None,
    weight: float = 1.0,
    labels: NDArray[np.object_] | None = None,
) -> Tree:
    """The tree that a parent array in any order spans over `leaves`, by default its first nodes.

    Nodes with no such leaf below them are dropped. Nodes left with one child, and inner nodes
    marked in `collapse`, are removed, and their branch lengths pass to their children. O(n).
    """
    names = names if isinstance(names, tuple) else tuple(names)
    new_parent, source, new_lengths = _renumber(
        parent,
        np.arange(len(names), dtype=np.int32) if leaves is None else leaves,
        np.zeros(len(parent), bool) if collapse is None else collapse,
        np.full(len(parent), np.nan) if lengths is None else lengths,
    )
    tree = Tree(
        new_parent,
        names,
        lengths=None if lengths is None else new_lengths,
        supports=None if supports is None else supports[source],
        weight=weight,
    )
    if labels is not None:
        tree._labels = labels[source]
    return tree


@kernel
def _children_first(parent: Ints, leaves: Ints) -> tuple[Ints, Ints]:
    """The leaves, then their ancestors, each after its children; and the nodes' child counts."""
    degree = np.zeros(len(parent), np.int32)
    for leaf in leaves:
        node = parent[leaf]
        while node >= 0:
            degree[node] += 1
            node = parent[node] if degree[node] == 1 else -1
    arrived = np.zeros(len(parent), np.int32)
    order = np.empty(len(parent), np.int32)
    head, tail = 0, len(leaves)
    while head < tail:
        if head < len(leaves):
            order[head] = leaves[head]
        node = parent[order[head]]
        head += 1
        if node >= 0:
            arrived[node] += 1
            if arrived[node] == degree[node]:
                order[tail] = node
                tail += 1
    return order[:tail], degree


@kernel
def _renumber(
    parent: Ints, leaves: Ints, collapse: Flags, lengths: Floats
) -> tuple[Ints, Ints, Floats]:
    """The new parent array, each new node's old number, and the new lengths."""
    order, degree = _children_first(parent, leaves)
    # Kept nodes fill the results from the back, so `slot` is a new number plus a constant.
    slot = np.empty(len(parent), np.int32)
    carried = np.empty(len(parent))
    new_parent = np.empty(len(order), np.int32)
    source = np.empty(len(order), np.int32)
    new_lengths = np.empty(len(order))
    first = len(order)
    for step in range(len(order) - 1, -1, -1):
        node = order[step]
        above = -1 if parent[node] < 0 else slot[parent[node]]
        length = lengths[node]
        if above >= 0 and not np.isnan(carried[parent[node]]):
            length = carried[parent[node]] + (0.0 if np.isnan(length) else length)
        if degree[node] == 1 or (degree[node] > 1 and collapse[node] and above >= 0):
            slot[node], carried[node] = above, length
        else:
            first -= 1
            slot[node], carried[node] = first, np.nan
            new_parent[first], source[first], new_lengths[first] = above, node, length
    for node in range(first, len(order) - 1):
        new_parent[node] -= first
    return new_parent[first:], source[first:], new_lengths[first:]


def star(names: Names) -> Tree:
    """The tree of two or more items that resolves nothing."""
    return Tree(np.append(np.full(len(names), len(names)), -1), names)


def ladder_of(n_leaves: int) -> Ints:
    """The parent array in which leaves 0 and 1 are closest, and each later one is further out."""
    spine = np.arange(n_leaves, 2 * n_leaves - 1)
    return np.concatenate([spine[:1], spine, spine[1:], [-1]]).astype(np.int32)


def resolve(tree: Tree, rng: np.random.Generator) -> Tree:
    """Replace each polytomy by a random binary tree, joining two random children at a time."""
    if tree.is_binary:
        return tree
    children = np.argsort(tree._parent[:-1], kind="stable").astype(np.int32)
    return Tree(_join_children(tree._parent, children, tree.n_leaves, rng), tree.names)


@kernel
def _join_children(parent: Ints, children: Ints, n_leaves: int, rng: np.random.Generator) -> Ints:
    joined = np.empty(2 * n_leaves - 1, np.int32)
    number = np.arange(len(parent))
    pool = np.empty(n_leaves, np.int64)
    fresh, cursor = n_leaves, 0
    for node in range(n_leaves, len(parent)):
        waiting = 0
        while cursor < len(children) and parent[children[cursor]] == node:
            pool[waiting] = number[children[cursor]]
            waiting, cursor = waiting + 1, cursor + 1
        while waiting > 1:
            pick = int(rng.random() * waiting)
            joined[pool[pick]] = fresh
            waiting -= 1
            pool[pick] = pool[waiting]
            pick = int(rng.random() * waiting)
            joined[pool[pick]] = fresh
            pool[pick] = fresh
            fresh += 1
        number[node] = pool[0]
    joined[-1] = -1
    return joined
