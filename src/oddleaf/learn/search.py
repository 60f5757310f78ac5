"""The noise-tolerant fit: split from the top, sample trees by regrafting, and take their consensus.

Effort is counted in steps, never in seconds, so a seed gives one result on any number of threads.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from oddleaf.core.reshape import resolve
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets
from oddleaf.learn.consensus import consensus
from oddleaf.learn.evidence import Evidence, Incidence, evidence_of, incidence_of
from oddleaf.learn.regraft import chain_from, sweep, tree_from
from oddleaf.learn.split import top_down
from oddleaf.learn.workers import Meter, Workers

_SWEEPS = 60
_SAMPLES = 16  # a chain, from its second half
_COOLING = 0.4  # the share of a chain spent cooling
_HOT, _COOL = 0.5, 0.85  # times the estimated beta; real answers fit the noise model only roughly
_CONSENSUS_UP_TO = 20_000  # items; beyond, it gains a tenth of a point for a third of the time
_FORBIDDING = 1e7  # a beta at which no prior outweighs one row


@dataclass(frozen=True)
class _Problem:
    triplets: Triplets
    evidence: Evidence
    incidence: Incidence
    exact: Tree | None

    @property
    def budget(self) -> int:
        """The steps that one chain may spend."""
        return max(8 * 10**8, 1000 * len(self.evidence.rows) + 2000 * self.evidence.n_items)


def search(triplets: Triplets, rng: np.random.Generator, workers: Workers) -> tuple[Tree, float]:
    """A binary tree, and the estimated share of answers that depart from it."""
    evidence = evidence_of(triplets, triplets.kind)
    return _solve(_Problem(triplets, evidence, incidence_of(evidence), None), rng, workers)


def refine(exact: Tree, triplets: Triplets, rng: np.random.Generator, workers: Workers) -> Tree:
    """Among binary trees that agree with every row, as `exact` does, one that predicts well."""
    if exact.n_leaves > _CONSENSUS_UP_TO:
        return resolve(exact, rng)
    evidence = evidence_of(triplets, "odd")
    evidence = evidence._replace(payoffs=(evidence.payoffs > 0).astype(np.float32))
    return _solve(_Problem(triplets, evidence, incidence_of(evidence), exact), rng, workers)[0]


def _solve(problem: _Problem, rng: np.random.Generator, workers: Workers) -> tuple[Tree, float]:
    n_items, n_rows = problem.evidence.n_items, len(problem.evidence.rows)
    n_chains = 4 if n_rows + 5 * n_items <= 10_000 else 2
    chains = [partial(_run_chain, problem, own) for own in rng.spawn(n_chains)]
    samples = [sample for chain in workers.run(chains, (0.0, 0.85)) for sample in chain]
    trees, noises = zip(*samples, strict=True)
    best = trees[int(np.argmin(noises))]
    if n_items <= _CONSENSUS_UP_TO:
        binding = None if problem.exact is None else problem.evidence
        task = partial(consensus, trees, best, binding, problem.budget // 2, rng)
        [best] = workers.run([task], (0.85, 1.0))
    return best, float(np.mean(noises))


def _run_chain(
    problem: _Problem, rng: np.random.Generator, meter: Meter
) -> list[tuple[Tree, float]]:
    """Sampled trees, each with its estimate of the noise."""
    triplets, names = problem.triplets, problem.triplets.names
    if problem.exact is None:
        tree = top_down(problem.evidence, names, rng, meter.check)
    else:
        tree = resolve(problem.exact, rng)
    # Many answers an item make barriers between good trees high, so the start must be hotter.
    hot = min(_HOT, 30 * len(names) / len(triplets))
    chain, samples = chain_from(tree), list[tuple[Tree, float]]()
    sweeps, spent, highest, noise = 0, 0, 0.0, _noise(tree, triplets)
    while meter.done < 1:
        if problem.exact is None:
            # A hot tree overstates the noise, which would heat it further but for the floor.
            beta = max(_beta(noise, triplets), 0.8 * highest)
            highest = max(highest, beta)
            beta *= _COOL * (hot / _COOL) ** max(0, 1 - meter.done / _COOLING)
        else:
            beta = _FORBIDDING
        spent += sweep(chain, problem.incidence, beta, rng, problem.budget - spent, meter.check)[0]
        sweeps += 1
        meter.done = min(1, max(sweeps / _SWEEPS, spent / problem.budget))
        noise = _noise(tree_from(chain, names), triplets)
        if meter.done >= 0.5 + 0.5 * (len(samples) + 1) / _SAMPLES or meter.done == 1:
            samples.append((tree_from(chain, names), noise))
    return samples


def _noise(tree: Tree, triplets: Triplets) -> float:
    """The share of wrong answers among the questions that the tree decides."""
    score = tree.evaluate(triplets)
    if score.ties == 1:
        return 1 - score.chance
    return max(0.0, 1 - (score.accuracy - score.ties * score.chance) / (1 - score.ties))


def _beta(noise: float, triplets: Triplets) -> float:
    """The log odds of the right answer against one wrong one, kept finite and positive."""
    noise = float(np.clip(noise, 0.5 / (len(triplets) + 10), 0.99))
    wrong_answers = 1 if triplets.kind == "anchor" else 2
    return max(0.05, float(np.log(wrong_answers * (1 - noise) / noise)))
