"""The evolutionary model that shows a lower bound to be real (Lemma 6)."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddleaf.audit.paper.symmetry import canonical, levels
from oddleaf.kernels.arrays import Floats


@dataclass(frozen=True, eq=False)
class Witness:
    """A model under which the hypothesis "always 0" fits the train leaves and yet errs on test.

    `start` and `kernel` are what `oddleaf.simulate.evolve` takes; they index `states`.
    """

    pattern: str
    """The errors that the model tends to produce."""
    states: tuple[int, ...]
    """-1, 0, 1, ...; the first two are absorbing, and each other one stands for a subtree."""
    concept: tuple[int, ...]
    """The label of each state: 1 for state -1 alone."""
    start: Floats
    kernel: Floats
    probability: Fraction
    """The exact chance of no train error and at least the asked number of test errors."""


def witness(config: str, pattern: str, errors: int) -> Witness:
    """A subtree's state passes to each child the state of its left or its right half, at random."""
    state = {"1": 0, "0": 1}
    halves = [(0, 0), (1, 1)]
    for forms in list(levels(pattern))[1:]:
        for form in dict.fromkeys(forms):
            if len(set(form)) == 1:
                state[form] = state[form[0]]
            else:
                state[form] = len(halves)
                halves.append((state[form[: len(form) // 2]], state[form[len(form) // 2 :]]))
    root = state[canonical(pattern)]
    unit = np.eye(len(halves))
    return Witness(
        pattern,
        tuple(range(-1, len(halves) - 1)),
        (1, *[0] * (len(halves) - 1)),
        unit[root],
        np.array([(unit[left] + unit[right]) / 2 for left, right in halves]),
        Fraction(int(_outcomes(config, halves)[root][errors:].sum()), 4 ** (len(config) - 1)),
    )


def _outcomes(config: str, halves: list[tuple[int, int]]) -> list[NDArray[Any]]:
    """For each state of the root, how many outcomes give no train error and k test errors.

    An outcome is a toss of a coin on each branch.
    """
    right, wrong = np.array([1, 0], object), np.array([0, 1], object)
    nodes = [[wrong * int(leaf), *[right] * (len(halves) - 1)] for leaf in config]
    while len(nodes) > 1:
        seen = [[node[one] + node[other] for one, other in halves] for node in nodes]
        nodes = [
            list(map(np.convolve, *children))
            for children in zip(seen[::2], seen[1::2], strict=True)
        ]
    return nodes[0]
