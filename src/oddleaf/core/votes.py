"""Answers from votes: for each question, the shares for each odd item's position, and for a fan."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddleaf.core.triplets import Triplets
from oddleaf.kernels.arrays import Flags, Floats, Ints
from oddleaf.kernels.lca import FAN


def _leading(votes: Floats, kind: str, fans: bool) -> Flags:
    """The answers with most votes, by position; on an anchored question, the far item's."""
    allowed = np.array([kind != "anchor", True, True, fans])
    counted = np.where(allowed, votes, -1.0)
    if kind == "anchor" and fans:
        counted[:, FAN] += votes[:, 0]
    return counted == counted.max(axis=1, keepdims=True)


def choose(votes: Floats, rows: Ints, rank: Ints, kind: str, fans: bool) -> NDArray[Any]:
    """The leaf that answers each question, or -1 for a fan. A tie goes to the lowest `rank`."""
    leading = _leading(votes, kind, fans)
    items = rows[:, [0, 2, 1]] if kind == "anchor" else rows
    position = np.where(leading[:, :FAN], rank[items], len(rank)).argmin(axis=1)
    return np.where(leading[:, FAN], -1, items[np.arange(len(rows)), position])


def earned(votes: Floats, triplets: Triplets) -> tuple[Floats, Flags]:
    """What each answer earns, a tie being settled by a fair guess; and where there is one."""
    leading = _leading(votes, triplets.kind, bool(triplets._fans.any()))
    right, tied = np.where(triplets._fans, leading[:, FAN], leading[:, 2]), leading.sum(axis=1)
    return right / tied, tied > 1
