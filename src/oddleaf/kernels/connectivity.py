"""Connectivity as edges are deleted, at amortised O(log² n) each (Holm, de Lichtenberg and Thorup).

Every edge has a level, and forest i spans the edges of level i and up. When a forest edge goes, its
smaller side is searched for a replacement, and the edges tried in vain rise a level. A tree of
forest i has at most n / 2**i vertices, so an edge rises at most log n times.
"""

from typing import NamedTuple

import numpy as np

from oddleaf.kernels.arrays import Ints, Longs
from oddleaf.kernels.jit import lean_kernel
from oddleaf.kernels.tours import (
    EDGES,
    MARKS,
    NEXT_LEVEL,
    OWNER,
    VERTICES,
    connected,
    cut,
    find_marked,
    link,
    set_mark,
    splay,
)

# An edge's row: its ends; for each end the next and the previous entry in that vertex's list of
# spare edges; its level; and its first node if it is in the forest. An entry is 2 * edge + end.
_NEXT, _PREVIOUS, _LEVEL, _ARC = 2, 4, 6, 7
_HAS_SPARE, _OWN_LEVEL = 1, 2
_TRIES = 8


class Graph(NamedTuple):
    """Vertex v is node v + 1 in the lowest forest."""

    nodes: Ints
    edges: Ints
    pool: Longs
    """The first unused node, and the first of the freed pairs."""


def unlinked_graph(n_vertices: int, pairs: Ints) -> Graph:
    """A graph whose edges are yet to be passed to `insert`."""
    nodes = np.zeros((n_vertices + 1, 8), np.int32)
    nodes[1:, OWNER], nodes[1:, VERTICES], nodes[:, EDGES] = np.arange(n_vertices), 1, -1
    edges = np.zeros((len(pairs), 8), np.int32)
    edges[:, :2] = pairs
    return Graph(nodes, edges, np.array([n_vertices + 1, 0]))


def with_room(graph: Graph, n_vertices: int) -> Graph:
    """The graph, grown if `has_room` is false."""
    if has_room(graph, n_vertices):
        return graph
    nodes = np.empty((graph.pool[0] + 6 * n_vertices + 256, 8), np.int32)
    nodes[: graph.pool[0]] = graph.nodes[: graph.pool[0]]
    return graph._replace(nodes=nodes)


@lean_kernel
def has_room(graph: Graph, n_vertices: int) -> bool:
    """Whether there are nodes enough for any one deletion, or for inserting all edges."""
    return graph.pool[0] + 3 * n_vertices + 128 < len(graph.nodes)


@lean_kernel
def _new_node(graph: Graph, node: int, owner: int) -> None:
    for column in range(8):
        graph.nodes[node, column] = 0
    graph.nodes[node, OWNER], graph.nodes[node, EDGES] = owner, -1
    graph.nodes[node, VERTICES] = owner >= 0


@lean_kernel
def _end_at(graph: Graph, edge: int, end: int, level: int) -> int:
    """The node of one end of an edge in a forest, made on first use."""
    node = graph.edges[edge, end] + 1
    for _ in range(level):
        if not graph.nodes[node, NEXT_LEVEL]:
            _new_node(graph, graph.pool[0], graph.edges[edge, end])
            graph.nodes[node, NEXT_LEVEL] = graph.pool[0]
            graph.pool[0] += 1
        node = graph.nodes[node, NEXT_LEVEL]
    return node


@lean_kernel
def _link_at(graph: Graph, edge: int, level: int) -> int:
    first, second = _end_at(graph, edge, 0, level), _end_at(graph, edge, 1, level)
    arc = graph.pool[1]
    if arc:
        graph.pool[1] = graph.nodes[arc, NEXT_LEVEL]
    else:
        arc = graph.pool[0]
        graph.pool[0] += 2
    _new_node(graph, arc, ~edge)
    _new_node(graph, arc + 1, ~edge)
    graph.nodes[arc, MARKS] = _OWN_LEVEL * (level == graph.edges[edge, _LEVEL])
    link(graph.nodes, first, second, arc)
    return arc


@lean_kernel
def insert(graph: Graph, edge: int, into_forest: bool) -> None:
    """Add an edge at its level: to the forests if it joins two trees, else as a spare."""
    nodes, edges, level = graph.nodes, graph.edges, graph.edges[edge, _LEVEL]
    if into_forest:
        arc = edges[edge, _ARC] = _link_at(graph, edge, 0)
        for higher in range(1, level + 1):
            nodes[arc, NEXT_LEVEL] = _link_at(graph, edge, higher)
            arc = nodes[arc, NEXT_LEVEL]
        return
    for end in range(2):
        node = _end_at(graph, edge, end, level)
        first = nodes[node, EDGES]
        edges[edge, _NEXT + end], edges[edge, _PREVIOUS + end] = first, -1
        if first >= 0:
            edges[first >> 1, _PREVIOUS + (first & 1)] = 2 * edge + end
        nodes[node, EDGES] = 2 * edge + end
        set_mark(nodes, node, _HAS_SPARE, True)


@lean_kernel
def _unlist(graph: Graph, edge: int) -> None:
    """Take a spare edge off its lists. Their marks are cleared when a search finds them empty."""
    edges = graph.edges
    for end in range(2):
        after, before = edges[edge, _NEXT + end], edges[edge, _PREVIOUS + end]
        if after >= 0:
            edges[after >> 1, _PREVIOUS + (after & 1)] = before
        if before >= 0:
            edges[before >> 1, _NEXT + (before & 1)] = after
        else:
            graph.nodes[_end_at(graph, edge, end, edges[edge, _LEVEL]), EDGES] = after


@lean_kernel
def delete(graph: Graph, edge: int) -> int:
    """Remove an edge. If that parts its ends, return a node of the smaller side, else 0."""
    nodes, arc = graph.nodes, graph.edges[edge, _ARC]
    if not arc:
        _unlist(graph, edge)
        return 0
    while arc:
        cut(nodes, arc)
        higher = nodes[arc, NEXT_LEVEL]
        nodes[arc, NEXT_LEVEL], graph.pool[1] = graph.pool[1], arc
        arc = higher
    smaller = 0
    for level in range(graph.edges[edge, _LEVEL], -1, -1):
        first, second = _end_at(graph, edge, 0, level), _end_at(graph, edge, 1, level)
        splay(nodes, first)
        splay(nodes, second)
        smaller = first if nodes[first, VERTICES] <= nodes[second, VERTICES] else second
        replacement = _find_replacement(graph, smaller, level)
        if replacement >= 0:
            _unlist(graph, replacement)
            insert(graph, replacement, True)
            return 0
    return smaller


@lean_kernel
def _find_replacement(graph: Graph, side: int, level: int) -> int:
    """A spare edge of this level that leaves the side's tree, or -1."""
    nodes, edges, raised = graph.nodes, graph.edges, False
    while True:
        node = find_marked(nodes, side, _HAS_SPARE)
        if not node:
            return -1
        entry, tries = nodes[node, EDGES], 0
        if entry < 0:
            set_mark(nodes, node, _HAS_SPARE, False)
        while entry >= 0:
            edge, end = entry >> 1, entry & 1
            if not connected(nodes, node, _end_at(graph, edge, 1 - end, level)):
                return edge
            entry, tries = edges[edge, _NEXT + end], tries + 1
            if raised:
                _unlist(graph, edge)
                edges[edge, _LEVEL] += 1
                insert(graph, edge, False)
            elif entry < 0 or tries == _TRIES:
                # A few free tries usually succeed (Iyer et al. 2001). Now the search must be paid.
                _raise_tree(graph, side, level)
                raised = True
                break


@lean_kernel
def _raise_tree(graph: Graph, side: int, level: int) -> None:
    while True:
        arc = find_marked(graph.nodes, side, _OWN_LEVEL)
        if not arc:
            return
        set_mark(graph.nodes, arc, _OWN_LEVEL, False)
        edge = ~graph.nodes[arc, OWNER]
        graph.edges[edge, _LEVEL] += 1
        graph.nodes[arc, NEXT_LEVEL] = _link_at(graph, edge, level + 1)
