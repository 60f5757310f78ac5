"""Telling ratings of numbered pairs, which look just like answers about numbered items."""

import numpy as np
import polars as pl

from oddleaf.formats.tables.table import Table

_SAMPLE, _TOP_RATING = 2_000, 100


def rates_pairs(table: Table) -> bool:
    """Whether the third of three columns of numbers rates the first two, and is no item like them.

    It then has few values for so many items; or values that are no items; or it equals one of
    its row's items as often as chance has it, which no answer does.
    """
    sample = table.keep(slice(None, None, len(table) // _SAMPLE + 1))
    columns = [sample.column(own).cast(pl.Float64, strict=False).to_numpy() for own in range(3)]
    first, second, third = columns
    items, scale = np.union1d(first, second), np.unique(third)
    if np.isnan(scale).any() or len(scale) < 3 or scale[-1] > _TOP_RATING:
        return False
    if 3 * len(scale) <= min(len(items), len(third)) and np.ptp(scale) < 2 * len(scale):
        return True
    no_items = ~np.isin(third, items)
    if len(third) >= 2 * len(items) and no_items.mean() > 0.5 and len(set(third[no_items])) > 2:
        return True
    pairs = first != second
    ties = np.count_nonzero(pairs & ((third == first) | (third == second)))
    shares = (third[:, None] == scale).mean(axis=0)
    by_chance = sum((own[pairs, None] == scale).sum(axis=0) @ shares for own in (first, second))
    # Checks of attention repeat an item too, but mostly in the first two places.
    few_checks = 4 * np.count_nonzero(~pairs) < ties or len(scale) < 0.8 * len(items)
    return bool(ties >= max(3, by_chance / 2) and few_checks)
