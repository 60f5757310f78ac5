"""The noise-tolerant fit: split from the top, sample trees by regrafting, and take their consensus.

Effort is counted in steps, never in seconds, so a seed gives one result on any number of threads.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from oddleaf.core.kinds import KINDS
from oddleaf.core.scoring import noise_of
from oddleaf.core.sources.gather import Sources
from oddleaf.core.topology.assemble import resolve
from oddleaf.core.topology.topology import Topology
from oddleaf.core.triplets import Triplets
from oddleaf.kernels.incidence import Incidence
from oddleaf.learn.consistent.required_clades import Required, binding
from oddleaf.learn.data.payoffs import Evidence, evidence_of, incidence_of
from oddleaf.learn.search.consensus import consensus
from oddleaf.learn.search.regraft import chain_from, step_budget, sweep, tree_from
from oddleaf.learn.search.spectral_start import first_tree
from oddleaf.parallel.workers import Workers

_SWEEPS, _FEWEST_SWEEPS, _OVERDRAFT = 60, 12, 4
_SAMPLES = 16  # for each chain, taken in its second half
_COOLING = 0.4  # the share of a chain spent cooling
_HOT, _COOL = 0.5, 0.85  # times the estimated beta; real answers fit the noise model only roughly
_COLD = 2.0  # likewise, for a last sweep
_CONSENSUS_UP_TO = 20_000  # items; beyond, it gains too little for its time


@dataclass(frozen=True)
class _Problem:
    triplets: Triplets
    evidence: Evidence
    binding: Evidence | None
    """Rows that every tree must show."""
    start: Topology | Required
    """A first tree that shows them, or the constraint on one that each chain is to make."""

    def first_tree(self, rng: np.random.Generator, workers: Workers) -> Topology:
        if isinstance(self.start, Topology):
            return self.start
        return self.start.impose(first_tree(self.triplets, self.evidence, rng, workers.check))

    @cached_property
    def incidence(self) -> Incidence:
        return incidence_of(self.evidence.bound_by(self.binding))

    @property
    def budget(self) -> int:
        return step_budget(self.evidence)


def search(
    triplets: Triplets, required: Required, rng: np.random.Generator, workers: Workers
) -> tuple[Topology, float]:
    """A tree, binary unless there are fans, and the estimated share of answers that depart."""
    evidence = evidence_of(triplets)
    return _solve(_Problem(triplets, evidence, required.evidence, required), rng, workers)


def annealed(
    triplets: Triplets, evidence: Evidence, rng: np.random.Generator, workers: Workers
) -> Topology:
    """A tree from one annealed chain, as a start for sampling."""
    problem = _Problem(triplets, evidence, None, Required(None, triplets.names))
    return _run_chain(problem, False, rng, workers)[-1][0]


def refine(
    built: Topology,
    sources: Sources,
    required: Required,
    rng: np.random.Generator,
    workers: Workers,
) -> Topology:
    """Among the trees that agree with everything, as `built` does, one that predicts well."""
    bound = binding(sources) if built.n_leaves <= _CONSENSUS_UP_TO else None
    if bound is None or (required.tree is not None and required.evidence is None):
        return built if sources.has_fans else resolve(built, rng)
    nothing = bound._replace(rows=bound.rows[:0], payoffs=bound.payoffs[:0])
    problem = _Problem(sources.rows, nothing, bound.bound_by(required.evidence), built)
    return _solve(problem, rng, workers)[0]


def _solve(problem: _Problem, rng: np.random.Generator, workers: Workers) -> tuple[Topology, float]:
    n_items = problem.evidence.n_items
    n_rows = sum(len(part.rows) for part in (problem.evidence, problem.binding) if part)
    n_chains = 4 if n_rows + 5 * n_items <= 10_000 else 2
    alone = n_items > _CONSENSUS_UP_TO
    chains = [partial(_run_chain, problem, alone, own) for own in rng.spawn(n_chains)]
    samples = [
        sample
        for chain in workers.within(0.0, 1.0 if alone else 0.85).spread(chains)
        for sample in chain
    ]
    trees, noises = zip(*samples, strict=True)
    best = trees[int(np.argmin(noises))]
    if not alone:
        fans, budget = problem.evidence.fans, problem.budget // 2
        task = partial(consensus, trees, best, problem.binding, fans, budget, rng)
        [best] = workers.within(0.85, 1.0).run([task])
    return best, float(np.mean(noises))


def _run_chain(
    problem: _Problem, alone: bool, rng: np.random.Generator, workers: Workers
) -> list[tuple[Topology, float]]:
    """Anneal one chain, and return its sampled trees, each with its estimate of the noise.

    With `alone`, no consensus will follow. There is then one tree, and it gets a last cold sweep,
    which does most of what a consensus would.
    """
    triplets, names = problem.triplets, problem.triplets.names
    chain = chain_from(problem.first_tree(rng, workers), rng, fans=problem.evidence.fans)
    # With many answers for each item, good trees lie behind high barriers, so start hotter.
    hot = min(_HOT, 30 * len(names) / max(1, len(triplets)))
    wrong_answers = KINDS[triplets.kind].choices(problem.evidence.fans) - 1
    samples: list[tuple[Topology, float]] = []
    sweeps, spent, highest, done = 0, 0, 0.0, 0.0
    noise = _noise(tree_from(chain), problem)
    while done < 1:
        # A hot tree overstates the noise, which would heat it further; so beta may fall only a bit.
        beta = max(log_odds(noise, len(triplets), wrong_answers), 0.8 * highest)
        highest = max(highest, beta)
        beta *= _COOL * (hot / _COOL) ** max(0, 1 - done / _COOLING)
        allowed = problem.budget * (_OVERDRAFT if sweeps < _FEWEST_SWEEPS else 1) - spent
        spent += sweep(chain, problem.incidence, beta, rng, allowed, workers.check)[0]
        sweeps += 1
        workers.report(done := _share_done(sweeps, spent / problem.budget))
        noise = _noise(tree := tree_from(chain), problem)
        if not alone and done >= 0.5 + 0.5 * (len(samples) + 1) / _SAMPLES:
            samples.append((tree, noise))
    if alone:
        sweep(chain, problem.incidence, _COLD * highest, rng, problem.budget // 2, workers.check)
        return [(tree_from(chain), noise)]
    return samples


def _share_done(sweeps: int, budgets: float) -> float:
    """A chain ends with its sweeps or its budget. On deep trees a sweep costs more, so the first
    twelve may use four times the step limit."""
    by_budget = max(min(budgets, sweeps / _FEWEST_SWEEPS), budgets / _OVERDRAFT)
    return min(1, max(sweeps / _SWEEPS, by_budget))


def _noise(tree: Topology, problem: _Problem) -> float:
    return noise_of(tree, problem.triplets) if len(problem.evidence.rows) else 0.0


def log_odds(noise: float, n_rows: int, wrong_answers: int) -> float:
    """Beta: the log odds of the right answer against one wrong one, kept finite and positive."""
    noise = float(np.clip(noise, 0.5 / (n_rows + 10), 0.99))
    return max(0.05, float(np.log(wrong_answers * (1 - noise) / noise)))
