"""Extrapolating the learning curve of pilot answers."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from oddleaf.core.scoring import CHANCE
from oddleaf.core.triplets import Triplets, file_of
from oddleaf.errors import InputError
from oddleaf.kernels.arrays import Floats
from oddleaf.learn.data.folds import answer_folds, question_numbers
from oddleaf.learn.data.payoffs import as_counts
from oddleaf.learn.fit import fit
from oddleaf.parallel.workers import Workers
from oddleaf.theory.calibration import GUESSING, answers_for, error_after

_FOLDS, _TRIED = 10, (1, 2, 4, 8)  # parts of the answers, and how many of them each fit gets
_FEWEST_QUESTIONS, _ENOUGH_TESTS = 50, 10_000
_DOUBT = 0.4  # in the log of the efficiency, before the pilot is seen


@dataclass(frozen=True)
class Pilot:
    """A pilot's learning curve, and the calibrated curve that fits it best. All are estimates."""

    answers: list[int]
    accuracy: list[float]
    """Held out, after that many answers."""
    limit: float
    """The held-out accuracy that one tree would reach with endless answers."""
    chance: float
    efficiency: float
    """How many simulated answers one of these is worth."""

    @property
    def noise(self) -> float:
        """The noise at which simulated odd-one-out answers have this limit."""
        return GUESSING * (1 - self.limit) / (1 - self.chance)

    def error_after(self, items: int, answers: float) -> float:
        """The share of questions on which the tree would still differ from its limit."""
        return error_after(items, self.noise, answers * self.efficiency)

    def answers_for(self, items: int, error: float) -> float:
        """The reverse."""
        return answers_for(items, self.noise, error) / self.efficiency

    def accuracy_at(self, error: float) -> float:
        """The held-out accuracy that goes with that error."""
        return self.limit - (self.limit - self.chance) * error / GUESSING


def extrapolate(answers: Triplets, rng: np.random.Generator, workers: Workers) -> Pilot:
    """Measure held-out accuracy on growing parts of the answers, and fit the curve to it."""
    answers = answers[answers._weights > 0]
    if question_numbers(answers).max(initial=0) + 1 < _FEWEST_QUESTIONS:
        raise InputError(
            f"a pilot needs {_FEWEST_QUESTIONS} different questions or more", file_of(answers)
        )
    sizes, accuracy, tests = _measure(answers, rng, workers)
    items, chance = (
        len(np.unique(answers._rows)),
        1 / 4 if answers._fans.any() else CHANCE[answers.kind],
    )
    if accuracy[-1] - chance < 3 * np.sqrt(chance * (1 - chance) / tests):
        cause = f"the pilot's held-out accuracy, {accuracy[-1]:.1%}, is not clearly above chance"
        remedy = "collect more, or pilot on fewer items and give the real number as --items"
        raise InputError(f"{cause}, so it cannot be extrapolated; {remedy}", file_of(answers))

    def curve(x: Floats) -> Pilot:
        return Pilot(
            sizes.round().astype(int).tolist(),
            accuracy.tolist(),
            float(x[0]),
            chance,
            float(np.exp(x[1])),
        )

    def misfit(x: Floats) -> Floats:
        pilot = curve(x)
        expected = [pilot.accuracy_at(pilot.error_after(items, size)) for size in sizes]
        # The further a point lies from the limit, the more it depends on the tree's own shape.
        spread = (
            np.hypot(np.sqrt(accuracy * (1 - accuracy) / tests), 0.1 * (x[0] - np.array(expected)))
            + 1e-3
        )
        return np.append((expected - accuracy) / spread, x[1] / _DOUBT)

    low = chance + 0.01
    start = [np.clip(accuracy[-1] + 0.02, low, 1), 0]
    return curve(least_squares(misfit, start, bounds=([low, -3], [1, 3])).x)


def _measure(
    answers: Triplets, rng: np.random.Generator, workers: Workers
) -> tuple[Floats, Floats, int]:
    """Mean sizes and accuracies over a few turns, and the number of held-out answers."""
    fold, counts = answer_folds(answers, _FOLDS, seed=rng), as_counts(answers._weights)
    turns = int(np.clip(np.ceil(5 * _ENOUGH_TESTS / len(answers)), 1, 5))
    found = np.empty((turns, len(_TRIED), 2))
    for step, (turn, place) in enumerate(np.ndindex(found.shape[:2])):
        part = (fold + 2 * turn) % _FOLDS
        span = workers.within(step / found[..., 0].size, (step + 1) / found[..., 0].size)
        tree = fit(answers[part < _TRIED[place]], rng, threads=span.threads, progress=span.report)
        found[turn, place] = counts[part < _TRIED[place]].sum(), tree.score(answers[part >= 8])
    sizes, accuracy = found.mean(axis=0).T
    return sizes, accuracy, turns * len(answers) // 5
