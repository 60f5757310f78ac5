"""A first tree for source trees: take one as the backbone, and add the other items to it.

Unlike the top-down split, this keeps a long ladder in order, which regrafting cannot repair.
"""

from collections.abc import Callable

import numpy as np

from oddleaf.core.names import Names
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.tree import Tree
from oddleaf.kernels.arrays import Flags
from oddleaf.kernels.incidence import Incidence
from oddleaf.learn.data.payoffs import Evidence, incidence_of
from oddleaf.learn.search.regraft import CLIMBING_BETA, chain_from, move, sweep, tree_from

_GROWTH = 0.4


def grow(
    evidence: Evidence,
    backbone: Tree,
    names: Names,
    budget: int,
    rng: np.random.Generator,
    check: Callable[[], None],
) -> Tree:
    """Place in rounds the items with most rows to placed ones; until then their rows are mute."""
    leaves = names.find(backbone.names)
    parent = np.full(len(names) + len(backbone._parent) + 1, len(names), np.int32)
    parent[np.append(leaves, len(names) + 1 + np.arange(len(leaves), len(backbone._parent)))] = (
        backbone._parent + len(names) + 1
    )
    parent[len(names)] = -1
    chain = chain_from(assemble(parent, names), rng, fans=evidence.fans)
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
    return tree_from(chain, names)


def _only(evidence: Evidence, rows: Flags) -> Incidence:
    return incidence_of(evidence._replace(rows=evidence.rows[rows], payoffs=evidence.payoffs[rows]))
