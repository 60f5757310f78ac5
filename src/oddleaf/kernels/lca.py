"""Lowest common ancestors of leaves in constant time, after Bender and Farach-Colton.

Put the leaves in left-to-right order, and note the node where each leaf meets the next. Parents are
numbered after their children, so any two leaves meet at the highest-numbered of the nodes noted
between them. A sparse table gives the maximum of such a range in two look-ups.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import lower_builtin, type_callable

from oddleaf.kernels.arrays import Codes, Ints, Singles
from oddleaf.kernels.jit import interpreted_up_to, kernel, lean_kernel

FAN = 3
"""The answer when all three leaves meet at one node; 0, 1 and 2 give the odd leaf's position."""


class LcaIndex(NamedTuple):
    """The tables from which the lowest common ancestor (LCA) of two leaves is read."""

    rank: Ints
    """Each leaf's place from left to right."""
    table: Ints
    """`table[level, i]` is where the leaves of ranks i and i + 2**level meet."""


def index_tree(parent: Ints, size: Ints, start: Ints) -> LcaIndex:
    """Index a tree in O(n log n) time and memory. `size` and `start` come from `lay_out`."""
    n_leaves = int(size[-1])
    table = np.zeros((max(1, (n_leaves - 1).bit_length()), n_leaves), np.int32)
    later = np.flatnonzero(start[:-1] > start[parent[:-1]])
    table[0, start[later] - 1] = parent[later]
    for level in range(1, len(table)):
        half = 1 << (level - 1)
        np.maximum(table[level - 1, :-half], table[level - 1, half:], out=table[level, :-half])
    return LcaIndex(start[:n_leaves].copy(), table)


def _leading_zeros(number: int) -> int:
    """Count the zero bits above the highest one of an int64. In a kernel it is one instruction."""
    return 64 - int(number).bit_length()


type_callable(_leading_zeros)(lambda _: lambda number: types.int64)


@lower_builtin(_leading_zeros, types.int64)  # type: ignore[untyped-decorator]
def _count_zeros(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    zero_is_undefined = context.get_constant(types.boolean, False)
    return builder.ctlz(arguments[0], zero_is_undefined)


@lean_kernel
def meet_ranks(table: Ints, low: int, high: int) -> int:
    """Return the lowest common ancestor of the leaves of ranks `low` < `high`."""
    level = 63 - _leading_zeros(high - low)
    return max(table[level, low], table[level, high - (1 << level)])


@lean_kernel
def odd_position(index: LcaIndex, a: int, b: int, c: int) -> int:
    """Return which of three different leaves is the odd one out: 0, 1 or 2, or `FAN` if none is."""
    rank_a, rank_b, rank_c = index.rank[a], index.rank[b], index.rank[c]
    low, high = min(rank_a, rank_b, rank_c), max(rank_a, rank_b, rank_c)
    middle = rank_a + rank_b + rank_c - low - high
    before, after = meet_ranks(index.table, low, middle), meet_ranks(index.table, middle, high)
    if before == after:
        return FAN
    odd = low if before > after else high
    return (odd == rank_b) + 2 * (odd == rank_c)


def odd_positions(index: LcaIndex, rows: Ints) -> Codes:
    """Return the `odd_position` of each row of three leaves."""
    positions = np.empty(len(rows), np.int8)
    _fill_positions(index, rows, positions)
    return positions


@lean_kernel
def _fill_positions(index: LcaIndex, rows: Ints, positions: Codes) -> None:
    for row in range(len(rows)):
        positions[row] = odd_position(index, rows[row, 0], rows[row, 1], rows[row, 2])


@lean_kernel
def add_votes(index: LcaIndex, rows: Ints, votes: Singles) -> None:
    """Add the tree's vote on each row of three leaves: 1 in the column of its `odd_position`."""
    for row in range(len(rows)):
        votes[row, odd_position(index, rows[row, 0], rows[row, 1], rows[row, 2])] += 1


@interpreted_up_to(pairs=10_000)
@kernel
def meet_pairs(index: LcaIndex, pairs: Ints) -> Ints:
    """Return the lowest common ancestor of each pair of leaves."""
    nodes = np.empty(len(pairs), np.int32)
    for row in range(len(pairs)):
        first, second = index.rank[pairs[row, 0]], index.rank[pairs[row, 1]]
        if first == second:
            nodes[row] = pairs[row, 0]
        else:
            nodes[row] = meet_ranks(index.table, min(first, second), max(first, second))
    return nodes
