"""The construction of Aho, Sagiv, Szymanski and Ullman (1981), by the quicker of two routes."""

from typing import NamedTuple

import numpy as np

from oddleaf.core.names import Names
from oddleaf.core.topology.assemble import assemble
from oddleaf.kernels.arrays import Flags, Floats, Ints
from oddleaf.kernels.lca import meet_pairs
from oddleaf.learn.consistent.aho_by_level import Levels
from oddleaf.learn.consistent.constraints import Constraints, Traced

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
            from oddleaf.learn.consistent.aho_decremental import finish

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


def take_back(traced: Traced, left_out: Flags, weights: Floats, steps: int) -> Flags:
    """Which sources stay out when those that fit are taken back, the heaviest first.

    The others must be consistent. Groups that do not fit are halved, while the steps last.
    """
    order, left_out = np.flatnonzero(left_out), left_out.copy()
    pending = [order[np.argsort(-weights[order], kind="stable")]]
    cost = 2000 + traced.constraints.n_items + sum(len(part) for part in traced.constraints[1:])
    for _ in range(max(32, steps // cost)):
        if not pending:
            break
        group = pending.pop()
        left_out[group] = False
        if len(construct(traced.among(~left_out).constraints).stuck):
            left_out[group] = True
            pending += np.array_split(group, 2)[::-1] if len(group) > 1 else []
    return left_out
