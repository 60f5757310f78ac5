"""The exact construction of Aho, Sagiv, Szymanski and Ullman (1981)."""

from typing import NamedTuple

import numpy as np

from oddleaf.core.reshape import assemble, resolve
from oddleaf.core.seeds import Seed, generator
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets, file_of
from oddleaf.errors import Conflict, InputError, count, some
from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.jit import kernel, lean_kernel
from oddleaf.kernels.unionfind import find, unite


def build(triplets: Triplets, *, binary: bool = False, seed: Seed = 0) -> Tree:
    """A tree that agrees with every row, and leaves unresolved what the rows leave open.

    An anchored row is read as `[anchor,near|far]`; rows of weight 0 are ignored. With `binary`,
    each polytomy is replaced by a random binary tree, as in Avdiukhin et al. (2023), section 5.
    Each level of the tree costs one pass over the rows that are still undecided.

    Raises:
        Conflict: if there is no such tree.

    >>> build(Triplets([["cat", "dog", "oak"], ["elm", "oak", "cat"]])).to_newick()
    '((cat,dog),(elm,oak));'
    """
    require_items(triplets)
    rng = generator(seed)
    counted = triplets._weights > 0
    fans = triplets._rows.compress(counted & triplets._fans, axis=0)
    if binary and len(fans):
        raise InputError("a binary tree cannot show a fan; leave it unresolved", file_of(triplets))
    rows = triplets._rows.compress(counted & ~triplets._fans, axis=0)
    parent, stuck = split_by_levels(len(triplets.names), rows, fans)
    if len(stuck):
        raise _conflict(triplets, stuck)
    tree = assemble(parent, triplets.names)
    return resolve(tree, rng) if binary else tree


def require_items(triplets: Triplets) -> None:
    """Refuse what no method can learn from."""
    if not isinstance(triplets, Triplets):
        raise InputError("expected answers; pass oddleaf.Triplets(rows) or read_triplets(path)")
    if len(triplets.names) < 3:
        cause = f"there are {count(len(triplets.names), 'item')}, and at least three are needed"
        raise InputError(cause, file_of(triplets))


def _conflict(triplets: Triplets, stuck: Ints) -> Conflict:
    items = tuple(triplets.names[item] for item in stuck)
    error = Conflict(
        f"no tree agrees with every row: any split of {len(items):,} items ({some(items)}) "
        "contradicts one; fit with the default method, which allows for wrong answers",
        file_of(triplets),
    )
    error.items = items
    return error


class _Groups(NamedTuple):
    parent: Ints
    """For an item that is not yet placed, its group."""
    size: Ints
    sets: Ints
    node_of_set: Ints


def split_by_levels(n_items: int, rows: Ints, fans: Ints) -> tuple[Ints, Ints]:
    """A parent array, and the items of a group that cannot be split, if any. Reorders the rows."""
    groups = _Groups(
        np.full(2 * n_items, -1, np.int32),
        np.full(2 * n_items, n_items, np.int32),
        np.empty(n_items, np.int32),
        np.empty(n_items, np.int32),
    )
    groups.parent[:n_items] = n_items
    items, fresh = np.arange(n_items, dtype=np.int32), n_items + 1
    while len(items):
        groups.sets[items] = -1
        _join_close_pairs(groups.sets, rows)
        if len(fans):
            _close_under_fans(groups.sets, items, fans, groups.node_of_set)
        stuck = _unsplit_group(groups, items)
        if stuck >= 0:
            return groups.parent, items[groups.parent[items] == stuck]
        n_left, fresh = _open_clades(groups, items, fresh)
        items = items[:n_left]
        rows = rows[: _keep_undecided(groups, rows)]
        fans = fans[: _keep_undecided(groups, fans)]
    return groups.parent, items


@lean_kernel
def _join_close_pairs(sets: Ints, rows: Ints) -> None:
    for row in range(len(rows)):
        unite(sets, rows[row, 0], rows[row, 1])


@kernel
def _close_under_fans(sets: Ints, items: Ints, fans: Ints, head: Ints) -> None:
    """Where two items of a fan share a set, join the third: the paper's Definition A.8.

    Each set lists the fans that touch it, and a union rereads only the smaller set's list.
    """
    following = np.empty(fans.size, np.int32)
    pending = np.empty(len(fans), np.int32)
    queued = np.zeros(len(fans), np.bool_)
    n_pending = 0
    for item in items:
        head[item] = -1
    for fan in range(len(fans)):
        for column in range(3):
            root = find(sets, fans[fan, column])
            if head[root] // 3 == fan and not queued[fan]:
                queued[fan], pending[n_pending] = True, fan
                n_pending += 1
            following[3 * fan + column], head[root] = head[root], 3 * fan + column
    while n_pending:
        n_pending -= 1
        fan = pending[n_pending]
        for column in range(1, 3):
            first, second = find(sets, fans[fan, 0]), find(sets, fans[fan, column])
            if not unite(sets, first, second):
                continue
            root = find(sets, first)
            entry = head[first + second - root]
            while entry >= 0:
                other, after = entry // 3, following[entry]
                inside = 0
                for item in fans[other]:
                    inside += find(sets, item) == root
                if inside < 2:
                    following[entry], head[root] = head[root], entry
                elif not queued[other]:
                    queued[other], pending[n_pending] = True, other
                    n_pending += 1
                entry = after


@lean_kernel
def _unsplit_group(groups: _Groups, items: Ints) -> int:
    for item in items:
        if -groups.sets[item] == groups.size[groups.parent[item]]:
            return groups.parent[item]
    return -1


@lean_kernel
def _open_clades(groups: _Groups, items: Ints, fresh: int) -> tuple[int, int]:
    """Give each set of several items a node, and move its items to the front of `items`."""
    for item in items:
        if groups.sets[item] < -1:
            groups.parent[fresh] = groups.parent[item]
            groups.size[fresh] = -groups.sets[item]
            groups.node_of_set[item] = fresh
            fresh += 1
    n_left = 0
    for item in items:
        if groups.sets[item] != -1:
            groups.parent[item] = groups.node_of_set[find(groups.sets, item)]
            items[n_left] = item
            n_left += 1
    return n_left, fresh


@lean_kernel
def _keep_undecided(groups: _Groups, rows: Ints) -> int:
    """Move the rows whose items are still together to the front."""
    kept = 0
    for row in range(len(rows)):
        a, b, c = rows[row, 0], rows[row, 1], rows[row, 2]
        if groups.parent[a] == groups.parent[c] and groups.sets[a] != -1:
            rows[kept, 0], rows[kept, 1], rows[kept, 2] = a, b, c
            kept += 1
    return kept
