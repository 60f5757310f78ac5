"""Fingerprints of 64 bits, which are equal for what says the same, however it is written.

They hold only within one run.
"""

from typing import TYPE_CHECKING

import numpy as np

from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets
from oddleaf.kernels.arrays import Floats, Longs

if TYPE_CHECKING:  # trees are read without loading Polars
    from oddleaf.formats.tables.table import Table

_DIGITS = 6  # few programs write fewer digits of a length
_ODD_NUMBER = 0x2545F4914F6CDD1D


def of_answers(answers: Triplets) -> Longs:
    """One for each row, whoever gave it."""
    items = np.fromiter(map(hash, answers.names), np.int64)[answers.rows]
    first, second, last = items.T
    second = _mixed(second) if answers.kind == "anchor" else second
    last = np.where(answers.fans, last, _mixed(_mixed(last)))
    return _mixed(first + second + last + _mixed(answers.weights.view(np.int64)))


def of_rows(table: "Table") -> Longs:
    """One for each row, whatever the order of the columns, and however numbers are written."""
    numbers = table.texts.cast(float, strict=False).round_sig_figs(12).cast(str)
    cells = numbers.fill_null(table.texts.replace(table.gaps, "").str.to_lowercase())
    by_code = cells.hash().to_numpy().view(np.int64)
    prints = np.zeros(len(table), np.int64)
    for column, title in enumerate(table.first_row):
        prints += _mixed(by_code[table.cells(column).to_physical().to_numpy()] + hash(title))
    return prints


def of_tree(tree: Tree, bare: bool = False) -> int:
    """One for the branches and their lengths, without supports. Only without lengths does the root
    count, since a gene's tree is often rooted again. `bare` leaves out both lengths and root."""
    below = tree.topology.totals(np.fromiter(map(hash, tree.names), np.int64))
    if tree.lengths is None and not bare:
        return int(_mixed(below).sum())
    sides = np.minimum(below[:-1], below[-1] - below[:-1])
    splits, split = np.unique(sides, return_inverse=True)  # a root of two children has one
    if tree.lengths is not None and not bare:
        lengths = np.bincount(split, np.nan_to_num(tree.lengths[:-1])).astype(np.float64)
        splits += _digits(lengths).view(np.int64)
    return int(_mixed(splits).sum())


def are_measured(tree: Tree) -> bool:
    """Whether the lengths have so many digits that no other gene's would be the same."""
    if tree.lengths is None:
        return False
    return len(set(_digits(tree.lengths[_digits(tree.lengths) != _digits(tree.lengths, 3)]))) > 3


def _digits(lengths: Floats, digits: int = _DIGITS) -> Floats:
    """The lengths, rounded to some significant digits. A missing one is 0."""
    lengths = np.nan_to_num(lengths)
    scale = 10.0 ** (digits - np.ceil(np.log10(np.abs(lengths).clip(min=1e-30))))
    return np.rint(lengths * scale) / scale + 0.0


def _mixed(values: Longs) -> Longs:
    """The bits stirred, so that sums of different values differ."""
    values = (values ^ (values >> 31)) * _ODD_NUMBER
    return values ^ (values >> 29)
