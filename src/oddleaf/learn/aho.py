"""The construction of Aho, Sagiv, Szymanski and Ullman (1981), by the quicker of two routes."""

from typing import NamedTuple

import numpy as np

from oddleaf.core.names import Names
from oddleaf.core.reshape import assemble
from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.lca import meet_pairs
from oddleaf.learn.constraints import Constraints
from oddleaf.learn.levels import Levels

# Deleting a row costs about as much as this many passes over it.
_PASSES = 64
_WORTH_HANDING_OVER = 2000


class Built(NamedTuple):
    parent: Ints
    stuck: Ints
    """The items of a group that cannot be split; none if `parent` is the tree."""


def construct(constraints: Constraints) -> Built:
    """Go level by level; once the levels stop shrinking, delete rows from a graph instead."""
    levels, may_hand_over = Levels(constraints), True
    while len(levels.items):
        if may_hand_over and levels.steps > _PASSES * levels.size > _PASSES * _WORTH_HANDING_OVER:
            from oddleaf.learn.decremental import finish

            built = Built(*finish(levels))
            # That route ignores fans, which matters only if its tree resolves one.
            if len(built.stuck) or _shows_fans(built.parent, levels.left):
                return built
            may_hand_over = False
        levels.advance()
    return Built(levels.parent, levels.stuck)


def _shows_fans(parent: Ints, constraints: Constraints) -> bool:
    """Whether all neighbours within each fan, from left to right, meet at one node."""
    fans = constraints.fans
    if not len(fans):
        return True
    index = assemble(parent, Names.blank(constraints.n_items))._index
    fan, item = fans[np.lexsort((index.rank[fans[:, 1]], fans[:, 0]))].T
    meetings = meet_pairs(index, np.column_stack([item[:-1], item[1:]]))
    return bool(np.all((meetings[:-1] == meetings[1:]) | (fan[:-2] != fan[2:])))
