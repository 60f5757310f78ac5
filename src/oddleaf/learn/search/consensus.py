"""The one tree that answers most like the majority of several sampled trees.

A sampled tree guesses wherever the data are silent. The samples' majority guesses less, so it
predicts better than any of them, and better than the tree that fits the training rows best.
"""

from collections.abc import Sequence

import numpy as np

from oddleaf.core.sampling import three_nearby
from oddleaf.core.topology.topology import Topology, count_votes
from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.lca import FAN
from oddleaf.learn.data.payoffs import Evidence, incidence_of
from oddleaf.learn.search.regraft import chain_from, sweep, tree_from
from oddleaf.parallel.workers import Workers

_QUESTIONS_PER_ITEM = 50
_SWEEPS = 4
_BETA = 8.0  # per vote: the prior only chooses among places that are about as good


def consensus(
    samples: Sequence[Topology],
    start: Topology,
    binding: Evidence | None,
    fans: bool,
    budget: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Topology:
    """Climb from `start` on the samples' votes, keeping every `binding` row that it agrees with."""
    n_items = start.n_leaves
    each = max(_QUESTIONS_PER_ITEM * n_items, 2000) // len(samples) + 1
    rows = np.concatenate([_questions(sample, each, rng) for sample in samples])
    votes = count_votes((sample.temporary_index() for sample in samples), rows)
    workers.check()
    evidence = Evidence(n_items, rows, votes[:, :FAN] - votes[:, FAN:], fans)
    incidence = incidence_of(evidence.bound_by(binding))
    chain = chain_from(start, rng, fans=fans)
    for done in range(_SWEEPS):
        spent, gained = sweep(chain, incidence, _BETA, rng, budget, workers.check, climb=True)
        budget -= spent
        workers.report((done + 1) / _SWEEPS)
        if gained == 0:
            break
    return tree_from(chain)


def _questions(tree: Topology, rows: int, rng: np.random.Generator) -> Ints:
    """Questions among neighbouring leaves, since uniform ones hardly see small clades."""
    return tree.leaf_at[three_nearby(np.full(rows, tree.n_leaves, np.int32), 0.4, rng)]
