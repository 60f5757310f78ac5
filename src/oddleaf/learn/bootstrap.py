"""Refitting on resampled data, to see which clades come back."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oddleaf.core.immutable import replace
from oddleaf.core.sources.gather import Sources, scaled
from oddleaf.core.topology.topology import Topology
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, note
from oddleaf.kernels.arrays import Floats
from oddleaf.learn.data.payoffs import as_counts
from oddleaf.parallel.workers import Workers

Learner = Callable[[Sources, np.random.Generator, Workers], Tree]

_FEW_PARTICIPANTS = 10


def resampling_kind(sources: Sources) -> str:
    """What is resampled: participants, where the answers name several; else answers and trees."""
    people = sources.rows.people
    number = 0 if people is None or sources.trees else len(np.unique(people.codes))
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
) -> list[Topology]:
    """Trees learned from that many resamples."""
    return workers.spread([partial(_refit, learn, sources, kind, own) for own in rng.spawn(number)])


def _refit(
    learn: Learner, sources: Sources, kind: str, rng: np.random.Generator, workers: Workers
) -> Topology:
    return learn(resampled(sources, kind, rng), rng, workers).topology


def resampled(sources: Sources, kind: str, rng: np.random.Generator) -> Sources:
    """As many participants, or answers and trees, drawn with replacement."""
    rows, counted = sources.rows, sources.rows.weights > 0
    weights = np.zeros(len(rows))
    if kind == "participant bootstrap" and rows.people is not None:
        person = np.unique(rows.people.codes[counted], return_inverse=True)[1]
        weights[counted] = rows.weights[counted] * _draws(np.ones(person.max() + 1), rng)[person]
    elif counted.any():
        given = rows.weights[counted]
        counts = as_counts(given)
        units = counts if (counts == counts.round()).all() else np.ones(len(counts))
        weights[counted] = given / units * _draws(units, rng)
    trees = [tree for tree in sources.trees if tree.weight]
    times = _draws(np.ones(len(trees)), rng) if trees else np.empty(0)
    drawn = tuple(scaled(t, k) for t, k in zip(trees, times, strict=True) if k)
    return Sources(replace(rows, weights=weights), drawn, sources.polytomies_are_fans)


def _draws(units: Floats, rng: np.random.Generator) -> Floats:
    return rng.multinomial(round(units.sum()), units / units.sum()).astype(np.float64)
