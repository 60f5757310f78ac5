"""The one tree that answers most like the majority of several sampled trees.

A sampled tree guesses wherever the data are silent. The samples' majority guesses less, so it
predicts better than any of them, and better than the tree that fits the training rows best.
"""

from collections.abc import Sequence

import numpy as np

from oddleaf.core.tree import Tree
from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.lca import FAN, add_votes
from oddleaf.learn.data.payoffs import Evidence, incidence_of
from oddleaf.learn.search.regraft import chain_from, sweep, tree_from
from oddleaf.parallel.workers import Meter
from oddleaf.simulate.answers import three_nearby

_QUESTIONS_PER_ITEM = 50
_SWEEPS = 4
_BETA = 8.0  # per vote: the prior only chooses among places that are about as good


def consensus(
    samples: Sequence[Tree],
    start: Tree,
    binding: Evidence | None,
    fans: bool,
    budget: int,
    rng: np.random.Generator,
    meter: Meter,
) -> Tree:
    """Climb from `start` on the samples' votes, keeping every `binding` row that it agrees with."""
    n_items = start.n_leaves
    each = max(_QUESTIONS_PER_ITEM * n_items, 2000) // len(samples) + 1
    rows = np.concatenate([_questions(sample, each, rng) for sample in samples])
    votes = np.zeros((len(rows), 4), np.float32)
    for sample in samples:
        meter.check()
        add_votes(sample._passing_index(), rows, votes)
    evidence = Evidence(n_items, rows, votes[:, :FAN] - votes[:, FAN:], fans)
    incidence = incidence_of(evidence.bound_by(binding))
    chain = chain_from(start, rng, fans=fans)
    for done in range(_SWEEPS):
        spent, gained = sweep(chain, incidence, _BETA, rng, budget, meter.check, climb=True)
        budget, meter.done = budget - spent, (done + 1) / _SWEEPS
        if gained == 0:
            break
    return tree_from(chain, start.names)


def _questions(tree: Tree, rows: int, rng: np.random.Generator) -> Ints:
    """Questions among neighbouring leaves, since uniform ones hardly see small clades."""
    return tree._leaf_at[three_nearby(np.full(rows, tree.n_leaves, np.int32), 0.4, rng)]
