"""Source trees as weighted rows for the search, never expanding a large one into its triplets."""

import numpy as np

from oddleaf.core.sources import Forest, Sources
from oddleaf.core.triplets import Triplets, odd_last
from oddleaf.kernels.arrays import Floats, Ints, Longs
from oddleaf.kernels.jit import lean_kernel
from oddleaf.kernels.lca import FAN, LcaIndex, odd_position, odd_positions
from oddleaf.simulate.answers import three_different, three_nearby

_TALLY_ITEMS, _TALLY_TRIPLETS = 128, 3 * 10**7
_ROWS_PER_LEAF, _ROWS_PER_ITEM, _FEWEST_ROWS = 20, 200, 50_000
_NEAR = 0.35


def as_rows(sources: Sources, rng: np.random.Generator) -> Triplets:
    """The sources' rows, and triplets that stand for their trees, each tree weighing its `mass`."""
    if not sources.trees:
        return sources.rows
    forest, n_items = sources.forest, len(sources.names)
    sizes = forest.sizes.astype(np.float64)
    mass, triplets = forest.mass, sizes * (sizes - 1) * (sizes - 2) / 6
    if n_items <= _TALLY_ITEMS and triplets.sum() <= _TALLY_TRIPLETS:
        votes = tally(forest, mass / triplets.clip(min=1), n_items)
        *items, odd = np.nonzero(votes)
        rows, weights = np.column_stack(items).astype(np.int32), votes[votes > 0]
    else:
        rows, odd, weights = _sample(forest, mass, n_items, rng)
    said = sources.hard | (odd != FAN)
    table = sources.rows
    return Triplets(
        np.concatenate([odd_last(rows[said], odd[said]), table._rows]),
        names=sources.names,
        weights=np.append(weights[said], table._weights),
        fans=np.append(odd[said] == FAN, table._fans),
    )


def tally(forest: Forest, weights: Floats, n_items: int) -> Floats:
    """For items a < b < c, the weight of the sources in which each is odd, or which show a fan."""
    votes = np.zeros((n_items, n_items, n_items, 4))
    by_item = np.lexsort((forest.item, forest.source)).astype(np.int32)
    _tally(forest.tree._index, forest.item, by_item, forest.sizes, weights, votes)
    return votes


@lean_kernel
def _tally(
    index: LcaIndex, item: Ints, leaves: Ints, sizes: Longs, weights: Floats, votes: Floats
) -> None:
    end = 0
    for source in range(len(sizes)):
        start, end = end, end + sizes[source]
        for first in range(start, end):
            for second in range(first + 1, end):
                for third in range(second + 1, end):
                    a, b, c = leaves[first], leaves[second], leaves[third]
                    votes[item[a], item[b], item[c], odd_position(index, a, b, c)] += weights[
                        source
                    ]


def _sample(
    forest: Forest, mass: Floats, n_items: int, rng: np.random.Generator
) -> tuple[Ints, Longs, Floats]:
    """Triplets for each clade, and random ones, both uniform and near."""
    n_leaves = len(forest.item)
    wanted = max(_FEWEST_ROWS, min(_ROWS_PER_LEAF * n_leaves, _ROWS_PER_ITEM * n_items))
    draws = np.where(mass > 0, np.ceil(wanted * forest.sizes / n_leaves), 0).astype(np.int64)
    source = np.repeat(np.arange(len(draws)), draws)
    size, near = forest.sizes[source].astype(np.int32), rng.random(len(source)) < _NEAR
    ranks = three_different(size, len(source), rng)
    ranks[near] = three_nearby(size[near], 1.0, rng)
    ranks = np.concatenate([ranks + forest.starts[source, None], _defining(forest)])
    ranks = ranks[mass[forest.source[ranks[:, 0]]] > 0]
    leaves, owner = forest.leaf_at[ranks], forest.source[ranks[:, 0]]
    weights = mass[owner] / np.bincount(owner)[owner]
    return forest.item[leaves], odd_positions(forest.tree._index, leaves).astype(np.int64), weights


def _defining(forest: Forest) -> Longs:
    """Ranks: each clade's two ends with the leaf just outside either, so that none is missed."""
    size, start = (part[len(forest.item) :].astype(np.int64) for part in forest.tree._layout)
    last = start + size - 1
    ranks = np.concatenate(
        [np.column_stack([start, last, beside]) for beside in (start - 1, last + 1)]
    )
    source = np.append(forest.source, -1)
    return ranks[source[ranks[:, 2]] == source[ranks[:, 0]]]
