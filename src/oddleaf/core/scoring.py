"""What a tree answers to a question, and what that answer earns."""

from dataclasses import dataclass

import numpy as np

from oddleaf.core.names import Names, unknown_item
from oddleaf.core.triplets import Triplets, file_of
from oddleaf.errors import InputError
from oddleaf.kernels.arrays import Codes, Floats, Ints
from oddleaf.kernels.jit import lean_kernel
from oddleaf.kernels.lca import FAN

CHANCE = {"odd": 1 / 3, "anchor": 1 / 2}


@dataclass(frozen=True)
class Score:
    """How well a tree predicts some answers. Shares are weighted."""

    accuracy: float
    ties: float
    """The share of questions that the tree leaves open."""
    rows: int
    chance: float
    """The accuracy of a fair guess."""


def rows_in(names: Names, triplets: Triplets) -> Ints:
    """The triplets' rows as indices into `names`."""
    if triplets.names is names:
        return triplets._rows
    rows = names.find(triplets.names)[triplets._rows]
    if rows.size and rows.min() < 0:
        row, column = np.argwhere(rows < 0)[0]
        raise unknown_item(
            triplets.names[triplets._rows[row, column]], names, triplets.location(int(row))
        )
    return rows


def choose(positions: Codes, rows: Ints, rank: Ints, kind: str, fans: bool) -> Ints:
    """The leaf that answers each question; if it is open, the leftmost one, or -1 with `fans`."""
    leaves = np.empty(len(rows), np.int32)
    _choose(positions, rows, rank, kind == "anchor", bool(fans), leaves)
    return leaves


@lean_kernel
def _choose(
    positions: Codes, rows: Ints, rank: Ints, anchored: bool, fans: bool, leaves: Ints
) -> None:
    for row in range(len(rows)):
        position = positions[row]
        if position != FAN and not (anchored and position == 0):
            leaves[row] = rows[row, np.uint8(3 - position if anchored else position)]
        elif fans:
            leaves[row] = -1
        else:
            guess = rows[row, 2]
            for column in range(1 if anchored else 0, 2):
                if rank[rows[row, column]] < rank[guess]:
                    guess = rows[row, column]
            leaves[row] = guess


def by_position(kind: str, noise: float) -> Floats:
    """For each odd position in a tree, and a fan, the chance of each answer."""
    right = 1 - noise
    if kind == "anchor":
        return np.array([[0.5, 0.5], [noise, right], [right, noise], [0.5, 0.5]])
    return np.vstack([np.where(np.eye(3), right, noise / 2), np.full(3, 1 / 3)])


def require_weight(triplets: Triplets) -> None:
    """Refuse to score nothing."""
    if not triplets._weights.any():
        raise InputError("there are no answers to score", file_of(triplets))


def evaluate(positions: Codes, triplets: Triplets) -> Score:
    """Score the triplets, given the position of the item that the tree takes as odd in each."""
    require_weight(triplets)
    if triplets._fans.any():
        right = triplets._weights[positions == np.where(triplets._fans, FAN, 2)].sum()
        return Score(float(right / triplets._weights.sum()), 0.0, len(triplets), 1 / 4)
    shares = np.bincount(positions, triplets._weights, minlength=4).astype(np.float64)
    shares /= shares.sum()
    ties = shares[FAN] + (shares[0] if triplets.kind == "anchor" else 0)
    chance = CHANCE[triplets.kind]
    return Score(float(shares[2] + ties * chance), float(ties), len(triplets), chance)
