"""The search for conflicting source trees.

A source's triplets are not independent answers, so no posterior is sampled here: several
first trees are improved by regrafting, and the one that agrees most with the sources wins.
"""

from functools import partial

import numpy as np

from oddleaf.core.sources.gather import Sources
from oddleaf.core.topology.assemble import assemble, star
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets
from oddleaf.kernels.incidence import Incidence
from oddleaf.learn.consistent.aho import construct, take_back
from oddleaf.learn.consistent.constraints import of_forest
from oddleaf.learn.consistent.required_clades import Required
from oddleaf.learn.data.payoffs import Evidence, evidence_of, incidence_of
from oddleaf.learn.data.trees_to_rows import as_rows
from oddleaf.learn.search.anneal import log_odds
from oddleaf.learn.search.regraft import CLIMBING_BETA, chain_from, step_budget, sweep, tree_from
from oddleaf.learn.search.spectral_start import top_down
from oddleaf.learn.supertree.backbone_start import grow
from oddleaf.learn.supertree.drop_clades import majority_part
from oddleaf.parallel.workers import Meter, Workers

_COOLING = (0.5, 0.75, 1.0, 1.5, 2.5, 5.0)  # times the beta that the first tree suggests
_CLIMBS = 10
_STEPS_TO_MERGE = 2 * 10**6
_SMALL = 5000  # rows


def supertree(
    sources: Sources, required: Required, rng: np.random.Generator, workers: Workers
) -> Tree:
    """A tree, binary unless there are fans, that shows much of the sources' weight."""
    rows = as_rows(sources, rng)
    if not rows._weights.any():  # only stars and pairs, which say nothing
        return star(rows.names)
    evidence = evidence_of(rows, "odd")
    incidence = incidence_of(evidence.bound_by(required.evidence))
    heaviest = np.argsort(-sources.forest.mass, kind="stable")
    backbones: list[Tree | None] = [sources.trees[tree] for tree in np.resize(heaviest, 2)]
    backbones[1] = _merged(sources) or backbones[1]
    if len(evidence.rows) <= _SMALL:
        backbones += [None] * 6
    elif sources.rows._weights.sum() > sources.forest.mass.sum():
        backbones[1] = None
    improve = partial(_improve, rows, evidence, incidence, required)
    starts = zip(backbones, rng.spawn(len(backbones)), strict=True)
    runs = workers.spread([partial(improve, *start) for start in starts])
    trees = [tree for run in runs for tree in run]
    if evidence.fans:
        # A sample of fans cannot rule out every small clade; the sources themselves can.
        trees[:0] = [majority_part(t, sources.forest, sources.hard, required.tree) for t in trees]
    return max(trees, key=lambda tree: tree.score(rows))


def _merged(sources: Sources) -> Tree | None:
    """Aho's tree of source trees that fit together, if they hold most of the weight."""
    traced, mass = of_forest(len(sources.names), sources.forest, sources.hard), sources.forest.mass
    chosen = ~take_back(traced, np.ones(len(mass), bool), mass, _STEPS_TO_MERGE)
    if chosen.sum() < 2 or mass[chosen].sum() < mass.sum() / 2:
        return None
    items = np.unique(sources.forest.item[chosen[sources.forest.source]])
    return assemble(
        construct(traced.among(chosen).constraints).parent, sources.names.array[items], items
    )


def _improve(
    rows: Triplets,
    evidence: Evidence,
    incidence: Incidence,
    required: Required,
    backbone: Tree | None,
    rng: np.random.Generator,
    meter: Meter,
) -> list[Tree]:
    """A tree before and after annealing, which escapes local optima but can blur a good start."""
    budget = 2 * step_budget(evidence)
    if backbone is None:
        first = top_down(evidence, rows.names, rng, meter.check)
    else:
        first = grow(evidence, backbone, rows.names, budget, rng, meter.check)
    chain = chain_from(required.impose(first), rng, fans=evidence.fans)
    warm = max(2, log_odds(1 - first.score(rows), len(rows), 2))
    for_each = budget // (2 * len(_COOLING))
    budget -= sweep(chain, incidence, CLIMBING_BETA, rng, for_each, meter.check, climb=True)[0]
    unheated = tree_from(chain, rows.names)
    for done, factor in enumerate(_COOLING, 1):
        budget -= sweep(chain, incidence, factor * warm, rng, for_each, meter.check)[0]
        meter.done = 0.3 + 0.5 * done / len(_COOLING)
    for _ in range(_CLIMBS):
        spent, gained = sweep(chain, incidence, CLIMBING_BETA, rng, budget, meter.check, climb=True)
        budget -= spent
        if gained < 1e-5 * len(evidence.rows):
            break
    meter.done = 1
    return [unheated, tree_from(chain, rows.names)]
