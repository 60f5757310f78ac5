"""A first tree: split the items in two along the leading eigenvector, then split each side.

Give each item a side, +1 or -1. What a split earns over a guess, on the rows inside the group, is
a quadratic form in the sides: an odd-one-out row puts +2 on its close pair and -1 on the other two.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddleaf.core.names import Names
from oddleaf.core.reshape import assemble, resolve
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets
from oddleaf.kernels.arrays import Floats, Ints, Longs, Singles
from oddleaf.kernels.jit import kernel, lean_kernel
from oddleaf.learn.evidence import Evidence

_POWER_STEPS = 30
_FIELD_STEPS = 8
_ROWS_PER_CALL, _ROWS_LOOKED_AT = 20_000, 100_000
_CHOSEN, _TOGETHER = 1.3, 1 / 3


class _Work(NamedTuple):
    rows: Ints
    pulls: Singles
    """For each row, the matrix entry of the pair opposite each column."""
    items: Ints
    parent: Ints
    stack: Longs
    """Groups to split: a node, its range of items and its range of rows."""
    side: Floats
    field: Floats
    scale: Floats
    together: bool


def first_tree(
    triplets: Triplets, evidence: Evidence, rng: np.random.Generator, check: Callable[[], None]
) -> Tree:
    """Chosen questions are mostly about near items, and say little of the first splits but by which
    items they bring together. So where pairs recur, that is tried too."""
    tree = top_down(evidence, triplets.names, rng, check)
    if _recurrence(evidence) < _CHOSEN:
        return tree
    other = top_down(evidence, triplets.names, rng.spawn(1)[0], check, _TOGETHER)
    return other if other.score(triplets) > tree.score(triplets) else tree


def _recurrence(evidence: Evidence) -> float:
    """How often two rows share a pair of items, over how often random rows would."""
    rows = np.sort(evidence.rows[:: 1 + len(evidence.rows) // _ROWS_LOOKED_AT], axis=1)
    pairs = rows[:, [0, 0, 1]] * np.int64(evidence.n_items) + rows[:, [1, 2, 2]]
    times = np.unique(pairs, return_counts=True)[1]
    by_chance = 2 * pairs.size**2 / evidence.n_items / (evidence.n_items - 1)
    return float(times @ (times - 1) / (by_chance + 50))


def top_down(
    evidence: Evidence,
    names: Names,
    rng: np.random.Generator,
    check: Callable[[], None],
    together: float = 0.0,
) -> Tree:
    """A binary tree, in a few dozen passes over the undecided rows at each level.

    With `together`, being asked about in one question also draws items to one side.
    """
    n_items, pulls = (
        evidence.n_items,
        evidence.payoffs - evidence.payoffs.mean(axis=1, keepdims=True),
    )
    if together:
        pulls += np.float32(together) * np.abs(evidence.payoffs).sum(axis=1, keepdims=True)
    work = _Work(
        evidence.rows.copy(),
        pulls,
        np.arange(n_items, dtype=np.int32),
        np.full(3 * n_items, -1, np.int32),
        np.empty((n_items, 5), np.int64),
        np.empty(n_items),
        np.empty(n_items),
        np.empty(n_items),
        together > 0,
    )
    work.stack[0] = n_items, 0, n_items, 0, len(evidence.rows)
    depth, fresh = 1, n_items + 1
    while depth:
        depth, fresh = _split_some(work, depth, fresh, rng)
        check()
    return resolve(assemble(work.parent, names), rng)


@kernel
def _split_some(work: _Work, depth: int, fresh: int, rng: np.random.Generator) -> tuple[int, int]:
    budget = _ROWS_PER_CALL
    while depth and budget > 0:
        depth -= 1
        node, low, high, first, last = work.stack[depth]
        items, rows, pulls = work.items[low:high], work.rows[first:last], work.pulls[first:last]
        budget -= len(rows) + len(items)
        middle = high
        if len(rows):
            for item in items:
                work.side[item] = rng.random() - 0.5
            _choose_sides(work, items, rows, pulls)
            middle = low + _gather_items(work.side, items)
        if middle == low or middle == high:
            for item in items:
                work.parent[item] = node
            continue
        for sign in (1.0, -1.0):
            inside = _gather_rows(work.side, sign, work.rows[first:last], work.pulls[first:last])
            work.parent[fresh] = node
            group = work.stack[depth]
            group[0], group[3], group[4] = fresh, first, first + inside
            group[1], group[2] = (low, middle) if sign > 0 else (middle, high)
            depth, fresh, first = depth + 1, fresh + 1, first + inside
    return depth, fresh


@lean_kernel
def _choose_sides(work: _Work, items: Ints, rows: Ints, pulls: Singles) -> None:
    """Power iteration from the random sides, then mean-field passes, then rounding to +1 or -1."""
    side, field, scale = work.side, work.field, work.scale
    for item in items:
        scale[item] = 1e-30
    for row in range(len(rows)):
        strength = pulls[row, 0] ** 2 + pulls[row, 1] ** 2 + pulls[row, 2] ** 2
        for item in rows[row]:
            scale[item] += strength
    for step in range(_POWER_STEPS + _FIELD_STEPS):
        if work.together:
            _centre(items, side, scale)
        _multiply(rows, pulls, items, side, field)
        norm = 1e-300
        for item in items:
            # Adding the old side shifts the spectrum, so that its positive end wins.
            side[item] += field[item] / (
                0.5 * scale[item] if work.together else np.sqrt(scale[item])
            )
            norm += side[item] ** 2
        norm = np.sqrt(norm / len(items))
        for item in items:
            side[item] /= norm
            if step >= _POWER_STEPS:
                side[item] = np.tanh(2 * side[item])
    for item in items:
        side[item] = 1.0 if side[item] > 0 else -1.0


@lean_kernel
def _centre(items: Ints, side: Floats, weight: Floats) -> None:
    """Else the leading eigenvector would put all items on one side."""
    total = moment = 0.0
    for item in items:
        total, moment = total + weight[item], moment + weight[item] * side[item]
    for item in items:
        side[item] -= moment / total


@lean_kernel
def _multiply(rows: Ints, pulls: Singles, items: Ints, side: Floats, field: Floats) -> None:
    for item in items:
        field[item] = 0.0
    for row in range(len(rows)):
        a, b, c = np.uint32(rows[row, 0]), np.uint32(rows[row, 1]), np.uint32(rows[row, 2])
        side_a, side_b, side_c = side[a], side[b], side[c]
        field[a] += pulls[row, 2] * side_b + pulls[row, 1] * side_c
        field[b] += pulls[row, 2] * side_a + pulls[row, 0] * side_c
        field[c] += pulls[row, 1] * side_a + pulls[row, 0] * side_b


@lean_kernel
def _gather_items(side: Floats, items: Ints) -> int:
    """Move the items of side +1 to the front, and count them."""
    front = 0
    for place in range(len(items)):
        if side[items[place]] > 0:
            items[front], items[place] = items[place], items[front]
            front += 1
    return front


@lean_kernel
def _gather_rows(side: Floats, sign: float, rows: Ints, pulls: Singles) -> int:
    """Move the rows that lie wholly on one side to the front, and count them."""
    front = 0
    for row in range(len(rows)):
        if side[rows[row, 0]] + side[rows[row, 1]] + side[rows[row, 2]] == 3 * sign:
            for column in range(3):
                rows[front, column], rows[row, column] = rows[row, column], rows[front, column]
                pulls[front, column], pulls[row, column] = pulls[row, column], pulls[front, column]
            front += 1
    return front
