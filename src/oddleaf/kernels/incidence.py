"""Rows listed under each of their items, with what the item earns by where it stands."""

from typing import NamedTuple

from oddleaf.kernels.arrays import Ints, Longs, Singles
from oddleaf.kernels.jit import lean_kernel


class Incidence(NamedTuple):
    """Each item's rows: entries `start[item]` up to `start[item + 1]`."""

    start: Longs
    others: Ints
    """The row's other two items."""
    gains: Singles
    """What joining each of them earns, over being the odd one."""
    own: Singles
    """What being the odd one earns, over a fan; empty unless the tree may have polytomies."""


@lean_kernel
def enter_rows(incidence: Incidence, used: Longs, rows: Ints, payoffs: Singles) -> None:
    """List more rows, after the entries of each item that are `used`."""
    for row in range(len(rows)):
        for own in range(3):
            item, first, second = rows[row, own], (own + 1) % 3, (own + 2) % 3
            entry = incidence.start[item] + used[item]
            used[item] += 1
            incidence.others[entry, 0] = rows[row, first]
            incidence.others[entry, 1] = rows[row, second]
            incidence.gains[entry, 0] = payoffs[row, second] - payoffs[row, own]
            incidence.gains[entry, 1] = payoffs[row, first] - payoffs[row, own]
            if len(incidence.own):
                incidence.own[entry] = payoffs[row, own]
