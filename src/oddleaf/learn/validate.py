"""Cross-validation."""

import warnings
from dataclasses import dataclass

import numpy as np

from oddleaf.core.seeds import Seed, generator
from oddleaf.core.triplets import Triplets, require_triplets
from oddleaf.errors import InputWarning
from oddleaf.learn.fit import fit
from oddleaf.learn.holdout import Ceiling, answer_folds, noise_ceiling
from oddleaf.learn.workers import Progress, Workers


@dataclass(frozen=True)
class CrossValidation:
    """A method's accuracy on answers that its fit has not seen."""

    accuracy: float
    """Over all answers, each held out once."""
    folds: list[float]
    """The accuracy on each fold."""
    chance: float
    ceiling: Ceiling | None


def cross_validate(
    answers: Triplets,
    folds: int = 5,
    *,
    method: str = "auto",
    by: str = "question",
    seed: Seed = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> CrossValidation:
    """Fit on all folds but one, and score on that one, in turn. `by` is as in `answer_folds`."""
    require_triplets(answers)
    answers, rng, workers = (
        answers[answers._weights > 0],
        generator(seed),
        Workers(threads, progress),
    )
    fold = answer_folds(answers, folds, by=by, seed=rng)
    scores = []
    for number, own in enumerate(rng.spawn(folds)):
        part = workers.within(number / folds, (number + 1) / folds)
        with warnings.catch_warnings(action="ignore", category=InputWarning):  # of a part only
            model = fit(
                answers[fold != number],
                own,
                method=method,
                threads=part.threads,
                progress=part.report,
            )
        scores.append(model.evaluate(answers[fold == number]))
    each = [score.accuracy for score in scores]
    mean = float(np.average(each, weights=np.bincount(fold, answers._weights)))
    return CrossValidation(
        mean, each, min(score.chance for score in scores), noise_ceiling(answers)
    )
