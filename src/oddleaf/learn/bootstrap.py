"""Refitting on resampled data, to see which clades come back."""

from collections.abc import Callable
from dataclasses import replace as replaced
from functools import partial

import numpy as np

from oddleaf.core.edit import reweighted
from oddleaf.core.sources.gather import Sources
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import replace
from oddleaf.errors import InputError, note
from oddleaf.kernels.arrays import Floats
from oddleaf.learn.data.payoffs import as_counts
from oddleaf.parallel.workers import Meter, Workers

Learner = Callable[[Sources, np.random.Generator, Workers], Tree]

_FEW_PARTICIPANTS = 10


def kind_of(sources: Sources) -> str:
    """What is resampled: participants, where the answers name several; else answers and trees."""
    people = sources.rows._participants
    number = 0 if people is None or sources.trees else len(np.unique(people.code))
    if 0 < number < _FEW_PARTICIPANTS:
        then = "so answers are resampled" if number == 1 else "which is few to resample"
        note(f"the answers come from {number} participant(s), {then}", sources.files)
    if len(sources.weights) < 2:
        raise InputError("the bootstrap needs two or more answers or trees", sources.files)
    return "participant bootstrap" if number > 1 else "bootstrap"


def refits(
    learn: Learner,
    sources: Sources,
    kind: str,
    number: int,
    rng: np.random.Generator,
    workers: Workers,
) -> list[Tree]:
    """Trees learned from that many resamples."""
    return workers.spread([partial(_refit, learn, sources, kind, own) for own in rng.spawn(number)])


def _refit(
    learn: Learner, sources: Sources, kind: str, rng: np.random.Generator, meter: Meter
) -> Tree:
    return learn(resampled(sources, kind, rng), rng, meter.workers())


def resampled(sources: Sources, kind: str, rng: np.random.Generator) -> Sources:
    """As many participants, or answers and trees, drawn with replacement."""
    rows, counted = sources.rows, sources.rows._weights > 0
    weights = np.zeros(len(rows))
    if kind == "participant bootstrap" and rows._participants is not None:
        person = np.unique(rows._participants.code[counted], return_inverse=True)[1]
        weights[counted] = rows._weights[counted] * _draws(np.ones(person.max() + 1), rng)[person]
    elif counted.any():
        given = rows._weights[counted]
        counts = as_counts(given)
        units = counts if (counts == counts.round()).all() else np.ones(len(counts))
        weights[counted] = given / units * _draws(units, rng)
    trees = [tree for tree in sources.trees if tree.weight]
    times = _draws(np.ones(len(trees)), rng) if trees else np.empty(0)
    drawn = tuple(reweighted(t, t.weight * k) for t, k in zip(trees, times, strict=True) if k)
    return replaced(sources, rows=replace(rows, weights=weights), trees=drawn)


def _draws(units: Floats, rng: np.random.Generator) -> Floats:
    return rng.multinomial(round(units.sum()), units / units.sum()).astype(np.float64)
