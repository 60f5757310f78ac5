"""Trees that show how far the clades of a fit can be trusted, at a fraction of a fit's cost.

A posterior is too sure where the answers are far from any tree, since it takes each small lead in
their number for real. So before every sweep the answers get new random weights, as in the Bayesian
bootstrap (Rubin 1981). A clade must survive both that and the noise.
"""

from copy import copy
from functools import partial

import numpy as np

from oddleaf.core.fitted import FittedTree
from oddleaf.core.topology.topology import Topology
from oddleaf.core.triplets import Triplets
from oddleaf.kernels.arrays import Floats, Longs
from oddleaf.learn.consistent.required_clades import Required
from oddleaf.learn.data.payoffs import Evidence, evidence_of, incidence_of
from oddleaf.learn.data.tally import FEW_PARTICIPANTS, Tally, counted, tally_and_cells
from oddleaf.learn.search.anneal import log_odds
from oddleaf.learn.search.regraft import chain_from, step_budget, sweep, tree_from
from oddleaf.parallel.workers import Workers

_CHAINS, _SWEEPS, _FEWEST_SWEEPS = 2, 10, 3
_BUDGET = 0.15  # of the step limit of the search's chains


def perturbed_trees(
    model: FittedTree,
    answers: Triplets,
    required: Required,
    rng: np.random.Generator,
    workers: Workers,
) -> list[Topology]:
    """Go on from the model's first and last samples, which come from different chains."""
    assert model.held_out is not None
    answers = counted(answers)
    tally, cells = tally_and_cells(answers)
    people = answers.people
    by_person = people and len(np.unique(people.codes)) >= FEW_PARTICIPANTS
    task = partial(
        _run,
        tally,
        (answers, cells) if by_person else None,
        required.evidence,
        model.held_out.noise,
    )
    starts = zip((model.samples[0], model.samples[-1]), rng.spawn(_CHAINS), strict=True)
    runs = workers.spread([partial(task, start, own) for start, own in starts])
    return [tree for run in runs for tree in run]


def _run(
    tally: Tally,
    by_person: tuple[Triplets, Longs] | None,
    binding: Evidence | None,
    noise: float,
    start: Topology,
    rng: np.random.Generator,
    workers: Workers,
) -> list[Topology]:
    worth = tally.worth(*tally.agreement(copy(start)))[:, None]
    beta = log_odds(noise, tally.totals.sum(), tally.kind.choices(tally.fans) - 1)
    chain, trees, spent = chain_from(start, rng, fans=tally.fans), list[Topology](), 0.0
    while len(trees) < _FEWEST_SWEEPS or (len(trees) < _SWEEPS and spent < _BUDGET):
        evidence = evidence_of(tally.weighted(_resampled(tally, worth, by_person, rng)))
        incidence, budget = incidence_of(evidence.bound_by(binding)), step_budget(evidence)
        spent += sweep(chain, incidence, beta, rng, budget // 4, workers.check)[0] / budget
        trees.append(tree_from(chain))
        workers.report(len(trees) / _SWEEPS)
    return trees


def _resampled(
    tally: Tally, worth: Floats, by_person: tuple[Triplets, Longs] | None, rng: np.random.Generator
) -> Floats:
    """The counts, at their worth, with a random weight for each participant or else each answer."""
    if by_person is None:
        return rng.standard_gamma(tally.counts * worth)
    answers, cells = by_person
    assert answers.people is not None
    weights = (
        answers.weights * rng.exponential(size=len(answers.people.names))[answers.people.codes]
    )
    return np.bincount(cells, weights, tally.counts.size).reshape(-1, 4) * worth
