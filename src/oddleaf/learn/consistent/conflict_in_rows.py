"""A minimal conflict among rows whose close pairs form a tree on their items.

Some of the rows conflict exactly if they are *closed*: they form a subtree that holds each one's
odd item. So a conflict that holds a row also holds, or *drags in*, the path to its odd item, and it
is minimal if each of its rows drags in all the others. For k rows, finding one takes O(k²) steps.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from oddleaf.kernels.arrays import Flags, Ints, Longs
from oddleaf.kernels.jit import lean_kernel


class _Pairs(NamedTuple):
    """The tree of close pairs, in breadth-first numbering. An item stands for the row above it."""

    above: Ints
    odd: Ints
    reached_by: Ints
    drags_all: Flags
    dragged: Ints


def minimal_conflict(rows: Ints) -> Longs:
    """The positions of rows that conflict, none of which can be dropped."""
    ends = rows[:, 0], rows[:, 1]
    graph = coo_array((np.ones(len(rows)), ends), (int(rows.max()) + 1,) * 2).tocsr()
    order, before = breadth_first_order(graph, rows[0, 0], directed=False)
    number = np.empty(len(before), np.int32)
    number[order] = np.arange(len(order))
    row_of = np.append(0, np.argsort(number[rows[:, :2]].max(axis=1)))
    pairs = _Pairs(
        number[before[order].clip(min=0)],
        number[rows[row_of, 2]],
        np.zeros(len(order), np.int32),
        np.zeros(len(order), bool),
        np.empty(len(order), np.int32),
    )
    closed, inside = np.arange(1, len(order), dtype=np.int32), np.ones(len(order), bool)
    for start in np.random.default_rng(0).permutation(closed).tolist():
        if not inside[start]:
            continue
        size = _drag(pairs, start)
        if 0 < size < len(closed):
            closed, inside = pairs.dragged[:size].copy(), np.zeros(len(order), bool)
            inside[closed] = True
        pairs.drags_all[start] = True
    return np.sort(row_of[closed])


@lean_kernel
def _drag(pairs: _Pairs, start: int) -> int:
    """List the rows that one drags in, and count them; 0 on meeting a row that drags in all."""
    top, read, size = np.int64(pairs.above[start]), 0, 1
    pairs.dragged[0], pairs.reached_by[start] = start, start
    while read < size:
        item, read = np.int64(pairs.odd[pairs.dragged[read]]), read + 1
        while item != top and pairs.reached_by[item] != start:
            # The later one in breadth-first order is no ancestor of the other, so it climbs.
            lower = max(item, top)
            if pairs.drags_all[lower]:
                return 0
            pairs.dragged[size], pairs.reached_by[lower], size = lower, start, size + 1
            if lower == top:
                top = pairs.above[lower]
            else:
                item = pairs.above[lower]
    return size
