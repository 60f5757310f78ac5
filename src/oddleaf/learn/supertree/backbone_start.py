"""A first tree for source trees: take one as the backbone, and add the other items to it.

Unlike the top-down split, this keeps a long ladder in order, which regrafting cannot repair.
"""

from collections.abc import Callable

import numpy as np

from oddleaf.core.named_tree import NamedTree
from oddleaf.core.names import Names
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.topology.topology import Topology
from oddleaf.kernels.arrays import Flags
from oddleaf.kernels.incidence import Incidence
from oddleaf.learn.data.payoffs import Evidence, incidence_of
from oddleaf.learn.search.regraft import CLIMBING_BETA, chain_from, move, sweep, tree_from

_GROWTH = 0.4


def grow_from_backbone(
    evidence: Evidence,
    backbone: NamedTree,
    names: Names,
    budget: int,
    rng: np.random.Generator,
    check: Callable[[], None],
) -> Topology:
    """Add the other items to the backbone in rounds, first those with most rows about two items
    that are placed already. A row counts only once its items are placed."""
    leaves = names.find(backbone.names)
    parent = np.full(len(names) + backbone.topology.n_nodes + 1, len(names), np.int32)
    parent[
        np.append(leaves, len(names) + 1 + np.arange(len(leaves), backbone.topology.n_nodes))
    ] = backbone.parent + len(names) + 1
    parent[len(names)] = -1
    chain = chain_from(assemble(parent, len(names)), rng, fans=evidence.fans)
    placed = np.zeros(len(names), bool)
    placed[leaves] = True
    while not placed.all():
        known = placed[evidence.rows]
        one_new = known.sum(axis=1) == 2
        links = np.bincount(evidence.rows[one_new][~known[one_new]], minlength=len(names))
        waiting = np.flatnonzero(~placed).astype(np.int32)
        new = waiting[np.argsort(-links[waiting], kind="stable")][: int(_GROWTH * placed.sum()) + 1]
        budget -= move(chain, _only(evidence, one_new), new, CLIMBING_BETA, rng, budget, check)[0]
        placed[new] = True
        inside = _only(evidence, placed[evidence.rows].sum(axis=1) == 3)
        budget -= sweep(chain, inside, CLIMBING_BETA, rng, budget, check, climb=True)[0]
    return tree_from(chain)


def _only(evidence: Evidence, rows: Flags) -> Incidence:
    return incidence_of(evidence._replace(rows=evidence.rows[rows], payoffs=evidence.payoffs[rows]))
