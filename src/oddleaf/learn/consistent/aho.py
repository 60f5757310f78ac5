"""The construction of Aho, Sagiv, Szymanski and Ullman (1981), by the quicker of two routes."""

from typing import NamedTuple

import numpy as np

from oddleaf.kernels.arrays import Flags, Floats, Ints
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
    """Aho's tree, or a group of items that cannot be split.

    It is built level by level. On a deep tree the levels stop shrinking, and the rest is then built
    by deleting rows from a graph.
    """
    levels = Levels(constraints)
    while len(levels.items):
        if levels.steps > _PASSES * levels.size > _PASSES * _WORTH_HANDING_OVER:
            from oddleaf.learn.consistent.aho_decremental import finish

            return Built(*finish(levels))
        levels.advance()
    return Built(levels.parent, levels.stuck)


def still_left_out(traced: Traced, left_out: Flags, weights: Floats, steps: int) -> Flags:
    """Of the sources that are left out, those that cannot be put back without a conflict.

    The sources that are not left out must be consistent. The others are tried in groups, the
    heaviest first, and a group that does not fit is halved, until `steps` are spent.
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
