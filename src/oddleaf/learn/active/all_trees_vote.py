"""The vote of all binary trees on a few items, each weighted by its mistakes so far.

A triplet is decided at one split of one clade, so a tree's mistakes are a sum over its splits, and
sums over all trees are a dynamic programme over the 3**n / 2 splits.
"""

import math

import numpy as np

from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.kernels.jit import kernel, lean_kernel

MOST_ITEMS = 12


class AllTrees:
    """Halving, in which a tree that errs is out; or with `forgiving`, exponential weights."""

    def __init__(self, n_items: int, forgiving: bool) -> None:
        self._n_items, self._forgiving, self._rounds = n_items, forgiving, 0.0
        self._splits = _all_splits(n_items)
        self._mistakes = np.zeros(len(self._splits))
        self._shares: Floats | None = None

    @property
    def log_trees(self) -> float:
        """ln (2n - 3)!!."""
        return sum(math.log(odd) for odd in range(1, 2 * self._n_items - 2, 2))

    def votes(self, row: Ints) -> Floats:
        """The weight of the trees that take each position as odd; and 0, for a fan."""
        if self._shares is None:
            rate = math.sqrt(8 * self.log_trees / (self._rounds + 1))
            forgiven = (
                -rate * self._mistakes
                if self._forgiving
                else np.where(self._mistakes > 0, -np.inf, 0)
            )
            self._shares = _shares(self._splits, forgiven, self._n_items)
        votes = np.zeros(4)
        _visit(self._splits, row, self._shares, votes, 0.0)
        return votes / votes.sum()

    def learn(self, rows: Ints, weight: float) -> None:
        """Count a mistake for every tree in which a row's last item is not the odd one."""
        for row in rows:
            _visit(self._splits, row, self._mistakes, np.zeros(4), weight)
        self._rounds, self._shares = self._rounds + weight * len(rows), None


@kernel
def _all_splits(n_items: int) -> Ints:
    """Each clade with the part of it that lacks its lowest item, as bit masks; by rising clade."""
    splits, filled = np.empty(((3**n_items + 1) // 2 - 2**n_items, 2), np.int32), 0
    for clade in range(1, 1 << n_items):
        part = others = clade & (clade - 1)
        while part:
            splits[filled, 0], splits[filled, 1] = clade, part
            part, filled = (part - 1) & others, filled + 1
    return splits


@kernel
def _shares(splits: Ints, log_weight: Floats, n_items: int) -> Floats:
    """For each split, the share of the weight that lies with the trees that have it."""
    share, inside = log_weight.copy(), np.zeros(1 << n_items)
    first = 0
    while first < len(splits):
        clade, last, most, total = splits[first, 0], first, -np.inf, 0.0
        while last < len(splits) and splits[last, 0] == clade:
            share[last] += inside[splits[last, 1]] + inside[clade ^ splits[last, 1]]
            most, last = max(most, share[last]), last + 1
        for split in range(first, last):
            share[split] = np.exp(share[split] - most) if share[split] > most - 40 else 0.0
            total += share[split]
        for split in range(first, last):
            share[split] /= max(total, 1.0)
        inside[clade], first = most + np.log(max(total, 1.0)), last
    reached = np.zeros(1 << n_items)
    reached[-1] = 1.0
    for split in range(len(splits) - 1, -1, -1):
        share[split] *= reached[splits[split, 0]]
        reached[splits[split, 1]] += share[split]
        reached[splits[split, 0] ^ splits[split, 1]] += share[split]
    return share


@lean_kernel
def _visit(splits: Ints, row: Ints, values: Floats, totals: Floats, penalty: float) -> None:
    """Sum the values of the splits that decide a row, by the position that they make odd; and add
    `penalty` to those that make another than the last one odd."""
    a, b, c = 1 << row[0], 1 << row[1], 1 << row[2]
    three = a | b | c
    for split in range(len(splits)):
        part = splits[split, 1] & three
        if splits[split, 0] & three == three and part != 0 and part != three:
            alone = part if part & (part - 1) == 0 else three ^ part
            totals[int(alone == b) + 2 * int(alone == c)] += values[split]
            if alone != c:
                values[split] += penalty
