"""Answers in the one form that the search reads: what a tree earns for each choice of odd item."""

from typing import NamedTuple

import numpy as np

from oddleaf.core.immutable import replace
from oddleaf.core.kinds import KINDS
from oddleaf.core.questions import distinct_questions
from oddleaf.core.triplets import Triplets, with_weight
from oddleaf.kernels.arrays import Floats, Ints, Singles
from oddleaf.kernels.incidence import Incidence, enter_rows

_REPEATS_UP_TO = 5000  # items; among more, a question is seldom asked twice


class Evidence(NamedTuple):
    """A tree earns `payoffs[row, i]` if `rows[row, i]` is the odd item, and 0 for a fan."""

    n_items: int
    rows: Ints
    payoffs: Singles
    fans: bool
    """Whether the tree may have polytomies."""

    def bound_by(self, binding: "Evidence | None") -> "Evidence":
        """These rows and the binding ones, each of which outweighs all of these and any prior."""
        if binding is None:
            return self
        heavy = np.float32(2 ** int(4 * np.abs(self.payoffs).sum(dtype=float) + 1e8).bit_length())
        return self._replace(
            rows=np.concatenate([self.rows, binding.rows]),
            payoffs=np.concatenate([self.payoffs, heavy * np.sign(binding.payoffs)]),
        )


def evidence_of(triplets: Triplets, payoff: tuple[float, ...] | None = None) -> Evidence:
    """The rows that have weight, each worth its count times `payoff`, by default its kind's."""
    answers = counted(triplets)
    weights = answers.weights.astype(np.float32)
    payoffs = np.outer(weights, np.array(payoff or KINDS[answers.kind].payoff, np.float32))
    payoffs[answers.fans] = -weights[answers.fans, None]
    evidence = Evidence(len(answers.names), answers.rows.copy(), payoffs, bool(answers.fans.any()))
    return _merge_repeats(evidence) if evidence.n_items <= _REPEATS_UP_TO else evidence


def _merge_repeats(evidence: Evidence) -> Evidence:
    """One row for each set of three items, which also makes the order of the rows irrelevant."""
    columns = np.argsort(evidence.rows, axis=1)
    asked, merged = distinct_questions(evidence.rows)
    sums = [np.bincount(merged, p) for p in np.take_along_axis(evidence.payoffs, columns, 1).T]
    return evidence._replace(rows=asked, payoffs=np.column_stack(sums).astype(np.float32))


def as_counts(weights: Floats) -> Floats:
    """Positive weights as numbers of answers, which say how far to trust the rows.

    Whole numbers are counts, after dividing out a common factor; others are scaled to mean 1.
    """
    if len(weights) == 0 or weights.min() == weights.max():
        return np.ones(len(weights))
    if weights.max() < 2**24 and np.all(weights == np.round(weights)):
        return weights / np.gcd.reduce(weights.astype(np.int64))
    weights = weights / weights.max()
    return weights / weights.mean()


def counted(triplets: Triplets) -> Triplets:
    """The rows that have weight, with their weights as numbers of answers."""
    triplets = with_weight(triplets)
    return replace(triplets, weights=as_counts(triplets.weights))


def incidence_of(evidence: Evidence) -> Incidence:
    """List the rows by item, in O(m)."""
    start = np.zeros(evidence.n_items + 1, np.int64)
    np.cumsum(np.bincount(evidence.rows.ravel(), minlength=evidence.n_items), out=start[1:])
    size = evidence.rows.size
    others, gains = np.empty((size, 2), np.int32), np.empty((size, 2), np.float32)
    incidence = Incidence(start, others, gains, np.empty(size * evidence.fans, np.float32))
    enter_rows(incidence, np.zeros(evidence.n_items, np.int64), evidence.rows, evidence.payoffs)
    return incidence
