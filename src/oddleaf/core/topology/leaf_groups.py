"""The odd leaf of very many questions, mostly from a table that stays in the processor's cache.

The leaves fall into a few hundred groups, each the small clades that hang from one node or from
one stretch of a path. Seen from outside, all leaves of a group stand at one place. So a question
about three different groups has the answer of any three of their leaves.
"""

import numpy as np
from numpy.typing import NDArray

from oddleaf.kernels.arrays import Codes, Ints
from oddleaf.kernels.jit import kernel
from oddleaf.kernels.lca import FAN, LcaIndex, meet_pairs, odd_position

_PARTS = 128  # a clade is small if it has at most this part of the leaves


def pays_off(n_rows: int, n_leaves: int) -> bool:
    """Whether making the table costs less than it saves."""
    return n_rows >= 500_000 + 3 * n_leaves


def odd_positions(parent: Ints, size: Ints, start: Ints, index: LcaIndex, rows: Ints) -> Codes:
    """What `kernels.lca.odd_positions` gives."""
    n_leaves = int(size[-1])
    keys = _group_keys(parent, size, start, _PARTS)[:n_leaves]
    some_leaf = np.full(keys.max() + 1, -1, np.int32)
    some_leaf[keys] = np.arange(n_leaves)
    group, some_leaf = (np.cumsum(some_leaf >= 0) - 1).astype(np.uint16), some_leaf[some_leaf >= 0]
    pairs = np.stack(np.meshgrid(some_leaf, some_leaf), axis=2).reshape(-1, 2)
    return _look_up(group[keys], meet_pairs(index, pairs).reshape(len(some_leaf), -1), index, rows)


@kernel
def _group_keys(parent: Ints, size: Ints, start: Ints, parts: int) -> Ints:
    """For each node, a number that its leaves share with just the others of their group."""
    small, large_children = 1 + size[-1] // parts, np.zeros(len(parent), np.int32)
    for node in range(len(parent) - 1):
        large_children[parent[node]] += size[node] > small
    key, latest = np.zeros(len(parent), np.int32), 0
    for node in range(len(parent) - 2, -1, -1):
        above = parent[node]
        on_path = large_children[above] == 1
        if size[node] > small:
            goes_on = on_path and large_children[node] == 1
            if goes_on and size[node] // small == size[above] // small:
                key[node] = key[above]
            else:  # with room to part the small children of a wide polytomy
                key[node] = latest = latest + parts
        elif on_path or size[above] <= small:
            key[node] = key[above]
        else:
            key[node] = key[above] + start[node] // small
    return key


@kernel
def _look_up(group: NDArray[np.uint16], table: Ints, index: LcaIndex, rows: Ints) -> Codes:
    positions = np.empty(len(rows), np.int8)
    for row in range(len(rows)):
        a, b, c = rows[row, 0], rows[row, 1], rows[row, 2]
        of_a, of_b, of_c = group[np.uint32(a)], group[np.uint32(b)], group[np.uint32(c)]
        if (of_a == of_b) | (of_a == of_c) | (of_b == of_c):
            positions[row] = odd_position(index, a, b, c)
        else:
            ab, ac, bc = table[of_a, of_b], table[of_a, of_c], table[of_b, of_c]
            positions[row] = (ac < ab) + 2 * (ab < ac) + FAN * ((ab == ac) & (ab == bc))
    return positions
