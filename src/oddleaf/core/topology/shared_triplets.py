"""The triplets that two trees share, in O(n log n) at any degree, after Brodal and Mampentzidis.

Order the first tree's leaves with each node's largest child first. Every other child then owns the
triplets with one leaf in it (blue) and one in an earlier sibling (red): resolved if the third lies
outside their parent (black), a fan if it lies in a later sibling (green). One scan of the second
tree counts the ones that it shows too. The children along a path are taken by halving, and the
second tree is contracted to the leaves whose colour is still to vary, so that scans get short.
"""

from typing import NamedTuple

import numpy as np

from oddleaf.core.topology.topology import Topology
from oddleaf.errors import InputError
from oddleaf.kernels.arrays import Ints, Longs
from oddleaf.kernels.jit import interpreted_up_to, kernel, lean_kernel

MOST_LEAVES = 6_000_000  # one child owns up to (n / 3)**3 triplets, which must fit 63 bits
_STEPS_PER_CALL = 10**7

# A node of the contracted tree: its number of children, or ~rank for a leaf; its clade's full size;
# the red and green leaves in its removed children, and their pairs in two different ones.
_SHAPE, _SIZE, _RED, _GREEN, _PAIRS = range(5)
# The removed nodes above it: the same three sums; and, over their red leaves, the sum of the red
# leaves up to there less the clade's size, and the sum of the green leaves up to there.
_UP_RED, _UP_GREEN, _UP_PAIRS, _UP_RED_RED, _UP_RED_GREEN = range(5, 10)


class Overlap(NamedTuple):
    """For each leaf, a share of the triplets that both trees resolve alike, and of their fans.

    A leaf's share concerns pairs that meet at its ancestors, so a clade's leaves add up to the
    triplets whose closest pair lies in it.
    """

    resolved: Longs
    fans: Longs


class _Work(NamedTuple):
    child_end: Ints
    """For the rank at which a later child starts, where it ends."""
    parent_end: Ints
    nodes: Longs
    """Contracted trees in postorder, one after another."""
    tasks: Longs
    below: Longs
    resolved: Longs
    fans: Longs


def overlap(first: Topology, second: Topology, *, skip_root: bool = False) -> Overlap:
    """Count for two trees whose leaves are numbered alike.

    With `skip_root`, the triplets owned by the children of the first tree's root are left out.
    """
    n_leaves = first.n_leaves
    if n_leaves > MOST_LEAVES:
        raise InputError(f"triplets can be counted on up to {MOST_LEAVES:,} leaves")
    rank, child_end, parent_end = _largest_first(first.parent, first.size)
    size, start = second.layout
    postorder = np.argsort(start + size, kind="stable")
    shape = np.bincount(second.parent[:-1], minlength=len(size))
    shape[:n_leaves] = ~rank[:n_leaves]
    # After the tree itself, a chain of tasks has at most n, n/2, n/2, n/4, n/4, ... leaves.
    nodes = np.zeros((8 * n_leaves + 256, 10), np.int64)
    nodes[: len(size), _SHAPE], nodes[: len(size), _SIZE] = shape[postorder], size[postorder]
    counts = np.zeros(n_leaves, np.int64), np.zeros(n_leaves, np.int64)
    below = np.empty((n_leaves + 1, 3), np.int64)
    work = _Work(child_end, parent_end, nodes, np.zeros((256, 8), np.int64), below, *counts)
    n_tasks = _push(work.tasks, 0, 0, len(size), 0, 1, n_leaves, n_leaves, False, False)
    while n_tasks:
        n_tasks = _run_tasks(work, n_tasks)
    if skip_root:
        at_root = rank[first.parent == len(rank) - 1]
        work.resolved[at_root] = work.fans[at_root] = 0
    return Overlap(work.resolved[rank[:n_leaves]], work.fans[rank[:n_leaves]])


def resolved_by_node(tree: Topology, universe: Longs | int) -> Longs:
    """By node, the resolved triplets whose close pair meets there, among `universe` leaves."""
    size = tree.size.astype(np.int64)
    pairs = size * (size - 1) // 2
    np.subtract.at(pairs, tree.parent[:-1], pairs[:-1].copy())
    return pairs * (universe - size)


@interpreted_up_to(parent=5000)
@kernel
def _largest_first(parent: Ints, size: Ints) -> tuple[Ints, Ints, Ints]:
    largest = np.full(len(parent), -1, np.int32)
    for node in range(len(parent) - 1):
        if largest[parent[node]] < 0 or size[node] > size[largest[parent[node]]]:
            largest[parent[node]] = node
    start, filled = np.zeros(len(parent), np.int32), np.zeros(len(parent), np.int32)
    child_end, parent_end = np.zeros(size[-1], np.int32), np.zeros(size[-1], np.int32)
    for node in range(len(parent) - 2, -1, -1):
        above = parent[node]
        start[node] = start[above]
        if node != largest[above]:
            start[node] += size[largest[above]] + filled[above]
            filled[above] += size[node]
            child_end[start[node]] = start[node] + size[node]
            parent_end[start[node]] = start[above] + size[above]
    return start, child_end, parent_end


@interpreted_up_to(tasks=10_000)
@lean_kernel
def _push(
    tasks: Longs,
    n_tasks: int,
    first: int,
    last: int,
    left: int,
    low: int,
    high: int,
    right: int,
    keep_red: bool,
    keep_green: bool,
) -> int:
    """Add the children that cover ranks `low` to `high` on a path whose leaves start at `left`.

    The topmost one's parent ends at `right`. The task starts from the tree in `first:last`, whose
    removed red and green leaves either keep their colours or turn black.
    """
    task = tasks[n_tasks]
    task[0], task[1], task[2], task[3], task[4], task[5] = first, last, left, low, high, right
    task[6], task[7] = keep_red, keep_green
    return n_tasks + (low < high)


@interpreted_up_to(work=20_000)
@lean_kernel
def _run_tasks(work: _Work, n_tasks: int) -> int:
    steps, tasks = 0, work.tasks
    while n_tasks and steps < _STEPS_PER_CALL:
        n_tasks -= 1
        task = tasks[n_tasks]
        first, left, low, high, right = task[1], task[2], task[3], task[4], task[5]
        steps += first - task[0]
        last = _contract(work.nodes, work.below, task)
        before, middle = low, low
        while work.child_end[middle] <= (low + high) // 2:
            before, middle = middle, work.child_end[middle]
        _count(work, first, last, left, middle, right)
        end, lower = work.child_end[middle], work.parent_end[before]
        n_tasks = _push(tasks, n_tasks, first, last, left, low, middle, lower, True, lower == right)
        n_tasks = _push(tasks, n_tasks, first, last, left, end, high, right, True, True)
        n_tasks = _push(tasks, n_tasks, first, last, middle, middle + 1, end, end, False, False)
    return n_tasks


@lean_kernel
def _contract(nodes: Longs, below: Longs, task: Longs) -> int:
    """Copy a tree to just after itself, keeping the task's leaves; return the copy's end.

    `below` stacks each finished subtree as its root in the copy, or -1 with its red and green.
    """
    left, low, high, right, keep_red, keep_green = (
        task[2],
        task[3],
        task[4],
        task[5],
        task[6],
        task[7],
    )
    depth, end = 0, task[1]
    for old in range(task[0], task[1]):
        shape, size = nodes[old, _SHAPE], nodes[old, _SIZE]
        red, green = keep_red * nodes[old, _RED], keep_green * nodes[old, _GREEN]
        pairs, kept, new = keep_green * nodes[old, _PAIRS], 0, -1
        if shape < 0:
            red, green = int(left <= ~shape < low), int(high <= ~shape < right)
        for _ in range(shape):
            depth -= 1
            if below[depth, 0] >= 0:
                kept, new = kept + 1, below[depth, 0]
            else:
                pairs += red * below[depth, 2] + green * below[depth, 1]
                red, green = red + below[depth, 1], green + below[depth, 2]
        if kept > 1 or low <= ~shape < high:
            new, end = end, end + 1
            nodes[new, _SHAPE], nodes[new, _SIZE] = kept if kept else shape, size
            nodes[new, _RED], nodes[new, _GREEN], nodes[new, _PAIRS] = red, green, pairs
            for column in range(_UP_RED, _UP_RED_GREEN + 1):
                nodes[new, column] = 0
        elif kept:
            _extend(nodes, new, red, green, pairs, red * (red - size), red * green)
        up_red, up_green = keep_red * nodes[old, _UP_RED], keep_green * nodes[old, _UP_GREEN]
        if new >= 0:
            up_pairs = keep_green * nodes[old, _UP_PAIRS]
            red_red = keep_red * nodes[old, _UP_RED_RED]
            red_green = keep_green * nodes[old, _UP_RED_GREEN]
            _extend(nodes, new, up_red, up_green, up_pairs, red_red, red_green)
        below[depth, 0], below[depth, 1], below[depth, 2] = new, red + up_red, green + up_green
        depth += 1
    return end


@lean_kernel
def _extend(
    nodes: Longs, node: int, red: int, green: int, pairs: int, red_red: int, red_green: int
) -> None:
    """Put more removed nodes on top of those above `node`."""
    nodes[node, _UP_RED_RED] += red_red + red * nodes[node, _UP_RED]
    nodes[node, _UP_RED_GREEN] += red_green + red * nodes[node, _UP_GREEN]
    nodes[node, _UP_RED] += red
    nodes[node, _UP_GREEN] += green
    nodes[node, _UP_PAIRS] += pairs


@lean_kernel
def _count(work: _Work, first: int, last: int, left: int, middle: int, right: int) -> None:
    """Count the shared triplets of the child that starts at rank `middle`."""
    nodes, below = work.nodes, work.below
    blue_end, green_end = work.child_end[middle], work.parent_end[middle]
    black = len(work.fans) - (green_end - left)
    keep_green = int(green_end == right)
    depth, resolved, fans = 0, 0, 0
    for node in range(first, last):
        shape = nodes[node, _SHAPE]
        red, blue, green = nodes[node, _RED], 0, keep_green * nodes[node, _GREEN]
        red_blue, red_green, blue_green = 0, keep_green * nodes[node, _PAIRS], 0
        if shape < 0:
            red, blue = int(~shape < middle), int(middle <= ~shape < blue_end)
            green = int(blue_end <= ~shape < green_end)
        for _ in range(shape):
            depth -= 1
            r, b, g = below[depth, 0], below[depth, 1], below[depth, 2]
            fans += red_blue * g + red_green * b + blue_green * r
            red_blue += red * b + blue * r
            red_green += red * g + green * r
            blue_green += blue * g + green * b
            red, blue, green = red + r, blue + b, green + g
        # The black leaves outside a clade are all of them, less its size, plus its coloured ones.
        outside = black + red + blue + green
        resolved += red_blue * (outside - nodes[node, _SIZE])
        above = nodes[node, _UP_RED_RED] + keep_green * nodes[node, _UP_RED_GREEN]
        resolved += blue * (nodes[node, _UP_RED] * outside + above)
        fans += blue * keep_green * nodes[node, _UP_PAIRS]
        below[depth, 0], below[depth, 1] = red + nodes[node, _UP_RED], blue
        below[depth, 2] = green + keep_green * nodes[node, _UP_GREEN]
        depth += 1
    work.resolved[middle], work.fans[middle] = resolved, fans
