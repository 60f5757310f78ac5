"""Answers in the one form that the search reads: what a tree earns for each choice of odd item."""

from typing import NamedTuple

import numpy as np

from oddleaf.kernels.arrays import Ints, Singles
from oddleaf.kernels.incidence import Incidence, enter_rows
from oddleaf.learn.data.tally import Tally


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


def evidence_of(tally: Tally, payoff: tuple[float, float, float] | None = None) -> Evidence:
    """One row for each set of three items, so that the order of the answers is irrelevant.

    An answer is worth `payoff`, by default its kind's; a fan costs 1 wherever it is resolved.
    """
    first, second, odd = payoff or tally.kind.payoff
    by_answer = np.array(
        [[odd, second, first], [first, odd, second], [first, second, odd], [-1] * 3],
        tally.counts.dtype,
    )
    payoffs = np.einsum("ij,jk->ik", tally.counts, by_answer)
    rows, number = tally.triples
    if tally.kind.anchors:  # a set of three may have been asked with each of its anchors
        ordered = np.take_along_axis(payoffs, np.argsort(tally.asked, axis=1), axis=1)
        payoffs = np.column_stack([np.bincount(number, own, len(rows)) for own in ordered.T])
    return Evidence(tally.n_items, rows, payoffs.astype(np.float32, copy=False), tally.fans)


def incidence_of(evidence: Evidence) -> Incidence:
    """List the rows by item, in O(m)."""
    start = np.zeros(evidence.n_items + 1, np.int64)
    np.cumsum(np.bincount(evidence.rows.ravel(), minlength=evidence.n_items), out=start[1:])
    size = evidence.rows.size
    others, gains = np.empty((size, 2), np.int32), np.empty((size, 2), np.float32)
    incidence = Incidence(start, others, gains, np.empty(size * evidence.fans, np.float32))
    enter_rows(incidence, np.zeros(evidence.n_items, np.int64), evidence.rows, evidence.payoffs)
    return incidence
