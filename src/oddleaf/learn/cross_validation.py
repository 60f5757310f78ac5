"""Cross-validation."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from oddleaf.core.sampling import Seed, generator
from oddleaf.core.scoring import Score
from oddleaf.core.triplets import Triplets, require_triplets
from oddleaf.errors import without_notes
from oddleaf.kernels.arrays import Flags
from oddleaf.learn.data.folds import Ceiling, answer_folds, noise_ceiling
from oddleaf.learn.fit import fit
from oddleaf.parallel.workers import Meter, Progress, Workers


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
    generators = enumerate(rng.spawn(folds))
    scores = workers.spread(
        [partial(_score, answers, fold == k, method, own) for k, own in generators]
    )
    each = [score.accuracy for score in scores]
    mean = float(np.average(each, weights=np.bincount(fold, answers._weights)))
    return CrossValidation(
        mean, each, min(score.chance for score in scores), noise_ceiling(answers)
    )


def _score(
    answers: Triplets, held: Flags, method: str, rng: np.random.Generator, meter: Meter
) -> Score:
    workers = meter.workers()
    with without_notes():
        model = fit(
            answers[~held], rng, method=method, threads=workers.threads, progress=workers.report
        )
    return model.evaluate(answers[held])
