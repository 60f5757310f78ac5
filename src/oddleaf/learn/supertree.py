"""The search for conflicting source trees.

A source's triplets are no independent answers, so nothing is sampled from a posterior here: several
first trees are improved by regrafting, and the one that agrees most with the sources wins.
"""

from functools import partial

import numpy as np

from oddleaf.core.sources import Sources
from oddleaf.core.support import evaluate
from oddleaf.core.tree import Tree
from oddleaf.learn.evidence import Evidence, Incidence, evidence_of, incidence_of
from oddleaf.learn.grow import grow
from oddleaf.learn.project import Required
from oddleaf.learn.regraft import chain_from, step_budget, sweep, tree_from
from oddleaf.learn.split import top_down
from oddleaf.learn.tuples import as_rows
from oddleaf.learn.workers import Meter, Workers

_BETAS = (1.0, 1.5, 2.0, 3.0, 5.0, 10.0)
_CLIMBS, _CLIMBING_BETA = 10, 1e4
_SMALL = 5000  # rows


def supertree(
    sources: Sources, required: Required, rng: np.random.Generator, workers: Workers
) -> Tree:
    """A tree, binary unless there are fans, that shows much of the sources' weight."""
    evidence = evidence_of(as_rows(sources, rng), "odd")
    incidence = incidence_of(evidence.bound_by(required.evidence))
    heaviest = np.argsort(-sources.forest.mass, kind="stable")
    backbones: list[Tree | None] = [sources.trees[tree] for tree in np.resize(heaviest, 2)]
    if len(evidence.rows) <= _SMALL:
        backbones += [None] * 6
    elif sources.rows._weights.sum() > sources.forest.mass.sum():
        backbones[1] = None
    improve = partial(_improve, sources, evidence, incidence, required)
    starts = zip(backbones, rng.spawn(len(backbones)), strict=True)
    trees = workers.run([partial(improve, *start) for start in starts])
    return max(trees, key=lambda tree: evaluate(tree, sources).accuracy)


def _improve(
    sources: Sources,
    evidence: Evidence,
    incidence: Incidence,
    required: Required,
    backbone: Tree | None,
    rng: np.random.Generator,
    meter: Meter,
) -> Tree:
    budget = 2 * step_budget(evidence)
    if backbone is None:
        first = top_down(evidence, sources.names, rng, meter.check)
    else:
        first = grow(evidence, backbone, sources.names, budget, rng, meter.check)
    chain = chain_from(required.impose(first), rng, fans=evidence.fans)
    schedule = [*_BETAS, *[_CLIMBING_BETA] * _CLIMBS]
    for done, beta in enumerate(schedule, 1):
        climb = beta == _CLIMBING_BETA
        allowed = budget if climb else budget // (2 * len(_BETAS))
        spent, gained = sweep(chain, incidence, beta, rng, allowed, meter.check, climb=climb)
        budget, meter.done = budget - spent, done / len(schedule)
        if climb and gained < 1e-5 * len(evidence.rows):
            break
    return tree_from(chain, sources.names)
