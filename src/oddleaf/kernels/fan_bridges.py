"""Keeps the parts of a shrinking graph closed under fans: two items in one part bring the others.

A fan that has two connected items, its *guard*, joins each other item to them by a *bridge*. That
is an edge between two parts, so no later path can go round it, and the guard never comes to rest on
the fan's own bridges or on younger ones. When a guard is parted, its bridges are deleted; `close`
then adds those that some fan still calls for. This is deleting and rederiving, after Gupta, Mumick
and Subrahmanian (1993). Each step visits only the smaller of two parts.
"""

from typing import NamedTuple

import numpy as np

from oddleaf.kernels.arrays import Flags, Ints, Longs
from oddleaf.kernels.connectivity import Graph, insert_new
from oddleaf.kernels.jit import lean_kernel
from oddleaf.kernels.tours import ABOVE, OWNER, connected, list_vertices, smaller_of, splay


class Fans(NamedTuple):
    """Fans and their bridges. The bridge to entry e is the graph's edge `first_bridge + e`."""

    start: Longs
    """Each fan's first entry, and the number of entries."""
    items: Ints
    """Each entry's item."""
    item_start: Longs
    at_item: Ints
    """The fans of each item, from its `item_start` on."""
    first_bridge: int
    guard: Ints
    """Two items for each fan, or -1."""
    bridged: Flags
    waits: Flags
    waiting: Ints
    """A stack of the fans that `close` must look at, with its height in front."""
    unguarded: Ints
    """Such a stack of the bridges that the caller must delete."""
    found: Ints


def fans_of(fan: Ints, items: Ints, n_items: int, first_bridge: int) -> Fans:
    """Return the fans of some entries, which are sorted by fan. All of them wait for `close`."""
    _, start, number = np.unique(fan, return_index=True, return_inverse=True)
    return Fans(
        np.append(start, len(fan)),
        items,
        np.append(0, np.bincount(items, minlength=n_items).cumsum()),
        number[np.argsort(items, kind="stable")].astype(np.int32),
        first_bridge,
        np.full((len(start), 2), -1, np.int32),
        np.zeros(len(fan), bool),
        np.ones(len(start), bool),
        np.append(len(start), np.arange(len(start))).astype(np.int32),
        np.zeros(n_items, np.int32),
        np.empty(3 * n_items, np.int32),
    )


@lean_kernel
def push(stack: Ints, value: int | np.int64) -> None:
    """Put a value on a stack whose first entry is its height."""
    stack[0] += 1
    stack[stack[0]] = value


@lean_kernel
def pop(stack: Ints) -> int:
    """Take the last value off such a stack."""
    stack[0] -= 1
    return stack[stack[0] + 1]


@lean_kernel
def wake(fans: Fans, graph: Graph, side: int, piece_of: Ints) -> None:
    """Mind the fans in the part of node `side`, which is being parted or joined.

    A fan whose items are in different pieces, which are parted for good, is passed over.
    """
    for item in fans.found[: list_vertices(graph.nodes, side, fans.found)]:
        for fan in fans.at_item[fans.item_start[item] : fans.item_start[item + 1]]:
            first = fans.start[fan]
            if piece_of[fans.items[first]] != piece_of[fans.items[first + 1]]:
                continue
            if not fans.waits[fan]:
                fans.waits[fan] = True
                push(fans.waiting, np.int64(fan))
            a, b = fans.guard[fan, 0], fans.guard[fan, 1]
            if (item == a or item == b) and not connected(graph.nodes, a + 1, b + 1):
                fans.guard[fan, 0] = fans.guard[fan, 1] = -1
                for entry in range(first, fans.start[fan + 1]):
                    if fans.bridged[entry]:
                        fans.bridged[entry] = False
                        push(fans.unguarded, fans.first_bridge + entry)


@lean_kernel
def close(fans: Fans, graph: Graph, piece_of: Ints) -> None:
    """Add bridges until each fan has all its items in one part, or no two."""
    nodes = graph.nodes
    while fans.waiting[0]:
        fan = pop(fans.waiting)
        first, last = fans.start[fan], fans.start[fan + 1]
        if fans.guard[fan, 0] < 0:
            _find_guard(nodes, fans.items[first:last], fans.guard[fan])
        anchor = fans.guard[fan, 0]
        for entry in range(first, last if anchor >= 0 else first):
            item = fans.items[entry]
            if item != anchor and not connected(nodes, anchor + 1, item + 1):
                wake(fans, graph, smaller_of(nodes, anchor + 1, item + 1), piece_of)
                insert_new(graph, fans.first_bridge + entry, anchor, item)
                fans.bridged[entry] = True
        fans.waits[fan] = False


@lean_kernel
def _find_guard(nodes: Ints, items: Ints, guard: Ints) -> None:
    """An item that has been splayed stays a root, unless a later one is in the same part."""
    for item in items:
        splay(nodes, item + 1)
    for item in items:
        root = item + 1
        while nodes[root, ABOVE]:
            root = nodes[root, ABOVE]
        if root != item + 1:
            guard[0], guard[1] = nodes[root, OWNER], item
            return
