"""Giving the pieces of a tree to folds of even size, so that few branches part two folds."""

from typing import NamedTuple

import numpy as np

from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.kernels.jit import kernel, lean_kernel

_SLACK = 0.2  # by this share a fold may miss the mean size
_EVEN = 10.0  # the cost of missing it, squared, within that
_STEPS, _MOST_STEPS = 600, 2_000_000  # for each piece, and in all
_HOT, _COLD = 5.0, 0.3


class Pieces(NamedTuple):
    """A tree of pieces, numbered so that each one's descendants follow it without a gap."""

    parent: Ints
    end: Ints
    """The first piece after its descendants."""
    cut: Floats
    """The cost of parting it from its parent."""
    share: Floats
    """Its part of what one fold should hold: of all tips, and then of each class."""
    weight: Floats
    """For each class, in the same columns, the cost of a fold that misses its part, squared."""


class _State(NamedTuple):
    fold: Ints
    load: Floats
    moved: Ints
    """The pieces that the current step has moved."""


def anneal(pieces: Pieces, folds: int, rng: np.random.Generator) -> Ints:
    """Each piece's fold. No fold is empty."""
    size = pieces.share[:, 0]
    runs = (size.cumsum() - size / 2).clip(max=folds - 1).astype(np.int32)
    load = np.zeros((folds, len(pieces.weight)))
    np.add.at(load, runs, pieces.share)
    allowed = max(_SLACK, np.abs(load[:, 0] - 1).max()) + 0.02
    state = _State(runs.copy(), load, np.empty(2 * len(size), np.int32))
    _anneal(pieces, state, min(_STEPS * len(size), _MOST_STEPS), rng)
    return state.fold if np.abs(load[:, 0] - 1).max() <= allowed else runs


@kernel
def _anneal(pieces: Pieces, state: _State, steps: int, rng: np.random.Generator) -> None:
    """A step moves a region to another fold, and now and then a region of that fold back."""
    fold, n_pieces = state.fold, len(state.fold)
    for step in range(steps):
        # Sizes may stray while it is hot, so that one fold can take over from another.
        heat, wall = _HOT * (_COLD / _HOT) ** (step / steps), 10.0 * 300.0 ** (step / steps)
        piece, other = int(rng.random() * n_pieces), int(rng.random() * n_pieces)
        exchange = rng.random() < 0.3
        if not exchange and piece and rng.random() < 0.7:
            other = pieces.parent[piece]
            if rng.random() < 0.5:
                piece, other = other, piece
        old, new = fold[piece], fold[other]
        if old == new:
            continue
        first = _region(pieces, state, piece, 0, rng.random())
        last = _region(pieces, state, other, first, rng.random()) if exchange else first
        change = -_imbalance(pieces, state, old, wall) - _imbalance(pieces, state, new, wall)
        change += _move(pieces, state, 0, first, new) + _move(pieces, state, first, last, old)
        change += _imbalance(pieces, state, old, wall) + _imbalance(pieces, state, new, wall)
        if change > -heat * np.log(1 - rng.random()):
            _move(pieces, state, 0, first, old)
            _move(pieces, state, first, last, new)


@lean_kernel
def _region(pieces: Pieces, state: _State, piece: int, filled: int, draw: float) -> int:
    """Add a random region of one fold to `state.moved`, and return the list's new length.

    The region is the piece alone; or the piece with all of its fold that hangs below it; or all of
    its fold that is joined to it, except what hangs below it.
    """
    state.moved[filled] = piece
    if draw < 0.3:
        return filled + 1
    own, top = state.fold[piece], piece
    while draw > 0.7 and top and state.fold[pieces.parent[top]] == own:
        top = pieces.parent[top]
    at = top
    while at < pieces.end[top]:
        if state.fold[at] == own:
            state.moved[filled], filled = at, filled + 1
        at = at + 1 if state.fold[at] == own and (at != piece or at == top) else pieces.end[at]
    return filled


@lean_kernel
def _move(pieces: Pieces, state: _State, first: int, last: int, new: int) -> float:
    """Move some of the listed pieces, and return the change in the cost of the cuts."""
    fold, change = state.fold, 0.0
    for place in range(first, last):
        piece = state.moved[place]
        old, child = fold[piece], piece + 1
        if piece:
            beside = fold[pieces.parent[piece]]
            change += pieces.cut[piece] * (int(beside == old) - int(beside == new))
        while child < pieces.end[piece]:
            change += pieces.cut[child] * (int(fold[child] == old) - int(fold[child] == new))
            child = pieces.end[child]
        for column in range(len(pieces.weight)):
            state.load[old, column] -= pieces.share[piece, column]
            state.load[new, column] += pieces.share[piece, column]
        fold[piece] = new
    return change


@lean_kernel
def _imbalance(pieces: Pieces, state: _State, fold: int, wall: float) -> float:
    if state.load[fold, 0] < 1e-7:
        return np.inf
    miss = abs(state.load[fold, 0] - 1)
    cost = _EVEN * miss**2 + wall * max(0.0, miss - _SLACK)
    for column in range(1, len(pieces.weight)):
        cost += pieces.weight[column] * (state.load[fold, column] - 1) ** 2
    return cost
