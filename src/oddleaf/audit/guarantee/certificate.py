"""The bound on test errors that matchings give. docs/methods/guarantee.md has the proof."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from oddleaf.kernels.arrays import Flags, Ints

GRID = (1.0, 0.9, 0.75, 0.5, 1 / 3, 0.2, 1 / 8, 1 / 16, 1 / 32, 1 / 128)
"""The values of s. They are fixed, since each one that may be tried costs a share of delta."""

Pairing = Callable[[int], Ints]
"""Each tip's train partner, or -1, in the union of a number of matchings."""


@dataclass(frozen=True)
class Certificate:
    """The terms of one bound: test errors <= `unmatched` + `margin`, rounded down."""

    max_test_errors: int
    matchings: int
    """r, the number of matchings; 0 if none improves on the number of test tips."""
    unmatched: int
    """The test tips in none of them."""
    paired_train_errors: int
    """b, the train errors, counted once for each pair."""
    s: float
    margin: float


def numbers_of_matchings() -> Iterator[int]:
    """The values of r that are tried: 1, 2, 3, 4, 6, 8, 12, 16, ..."""
    yield 1
    for power in count():
        yield from (2 << power, 3 << power)


def certify(
    pairing: Pairing,
    test_tips: int,
    wrong: Flags | None,
    log_size: float,
    delta: float,
    uncounted_pairs: int = 0,
) -> Certificate:
    """The least bound over the number of matchings r and the rate s.

    The i-th value of r that is tried may fail with probability delta / (i (i + 1)).

    Args:
        wrong: which train tips the classifier errs on; None for a perfect fit.
        log_size: ln |H|.
        uncounted_pairs: how many pairs of each matching are not counted.
    """
    best = Certificate(test_tips, 0, test_tips, 0, 1.0, 0.0)
    for turn, matchings in enumerate(numbers_of_matchings(), 1):
        cost = matchings * (log_size + math.log(len(GRID) * turn * (turn + 1) / delta))
        if cost / math.log(2) >= best.max_test_errors:
            break
        partner = pairing(matchings)
        partner = partner[partner >= 0]
        errors = 0 if wrong is None else int(np.count_nonzero(wrong[partner]))
        unmatched = test_tips - len(partner) + uncounted_pairs * matchings
        margin, s = min((_margin(cost, errors, s), s) for s in GRID)
        if math.floor(unmatched + margin) < best.max_test_errors:
            bound = math.floor(unmatched + margin)
            best = Certificate(bound, matchings, unmatched, errors, s, margin)
        if len(partner) == test_tips:
            break
    return best


def _margin(cost: float, errors: int, s: float) -> float:
    if s == 1:
        return math.inf if errors else cost / math.log(2)
    return (cost - errors * math.log1p(-s)) / math.log1p(s)


def expected_errors(pairing: Pairing, test_tips: int, log_size: float) -> float:
    """The least of unmatched + r (2 + log2 |H|), which bounds a consistent learner's mean."""
    each, best = 2 + log_size / math.log(2), float(test_tips)
    for matchings in range(1, test_tips + 1):
        if matchings * each >= best:
            break
        unmatched = test_tips - np.count_nonzero(pairing(matchings) >= 0)
        best = min(best, int(unmatched) + matchings * each)
    return best
