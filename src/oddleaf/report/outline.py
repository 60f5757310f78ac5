"""A tree as the report shows it: folded to a few dozen rows, each with some of its items."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddleaf.core.fitted import SUPPORT_KINDS, FittedTree
from oddleaf.core.tree import Tree
from oddleaf.kernels.arrays import Flags, Floats

SUPPORT_COLOURS = ((0.9, "#08519c"), (0.5, "#6baed6"), (0.0, "#e69f00"))
"""The least support for each colour."""
NO_SUPPORT = "#8a919b"


class Row(NamedTuple):
    node: int
    depth: int


def children_of(tree: Tree) -> list[list[int]]:
    """Each node's children, from left to right."""
    children: list[list[int]] = [[] for _ in tree._parent]
    for node in np.argsort(tree._layout[1][:-1], kind="stable").tolist():
        children[tree._parent[node]].append(node)
    return children


def unfolded(tree: Tree, rows: int) -> Flags:
    """The nodes to open, largest first, for a picture of about so many rows."""
    size, children = tree._layout[0].tolist(), children_of(tree)
    is_open, waiting, shown = np.zeros(len(size), bool), [(0, len(size) - 1)], 1
    while waiting:
        node = heapq.heappop(waiting)[1]
        if children[node] and (shown + len(children[node]) - 1 <= rows or shown == 1):
            is_open[node], shown = True, shown + len(children[node]) - 1
            for child in children[node]:
                heapq.heappush(waiting, (-size[child], child))
    return is_open


def visible(tree: Tree, is_open: Flags) -> Iterator[Row]:
    """The nodes in view, each before its children."""
    children, stack = children_of(tree), [Row(len(tree._parent) - 1, 0)]
    while stack:
        yield (row := stack.pop())
        if is_open[row.node]:
            stack += [Row(child, row.depth + 1) for child in reversed(children[row.node])]


def examples(tree: Tree, node: int, number: int) -> list[str]:
    """Some items from all over a clade."""
    leaves = tree._leaves_under(node)
    number = min(number, len(leaves))
    return [tree.names[leaves[int((k + 0.5) * len(leaves) / number)]] for k in range(number)]


def support_shares(tree: Tree) -> Floats:
    """The supports from 0 to 1, whether a file gave them so or as percentages; NaN for none."""
    if tree._supports is None:
        return np.full(len(tree._parent), np.nan)
    return tree._supports / (100 if np.nanmax(tree._supports) > 1 else 1)


def about_support(tree: Tree) -> str:
    """Which support is shown, in a sentence or two."""
    kind = tree.support_kind if isinstance(tree, FittedTree) else None
    if tree._supports is None:
        return "This tree has no support values; fit with --method posterior, or --bootstrap 100."
    if kind is None:
        return "Support is as the tree's file gives it."
    caution = " It is too sure where the answers are far from any tree." * (kind == "posterior")
    return f"Support is {SUPPORT_KINDS[kind]}.{caution}"
