"""The models, and the training of one fold's classifier, whose size inner folds choose."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddleaf.audit.tips.split_column import TEST, TRAIN
from oddleaf.audit.validation.covering import RuleSet, counts, cover
from oddleaf.core.tip_features import packed, unpacked
from oddleaf.kernels.arrays import Codes, Flags, Floats, Longs, Singles, Words
from oddleaf.parallel.blas_threads import one_blas_thread
from oddleaf.parallel.workers import Workers

MOST_RULES = 10
_SETTINGS = [(is_or, penalty) for penalty in (1.0, 2.0) for is_or in (False, True)]
_LOGISTIC = [(features, c) for features in (1, 10, 100, 1000) for c in (0.1, 1.0)]
_FOREST_FEATURES, _FOREST_TREES = 1000, 200


class Fit(NamedTuple):
    """A trained classifier, by what it says of all tips."""

    positive: Flags
    scores: Floats | None = None
    rules: RuleSet | None = None
    setting: str = ""


Learner = Callable[[Any, Flags, Flags, int], list[Fit]]
"""From features, labels, the train tips and a seed to classifiers, the simplest first."""


def rules(bits: Words, positive: Flags, train: Flags, seed: int) -> list[Fit]:
    """For each size, the AND or the OR of rules that makes the fewest train errors."""
    fits = []
    for sets in cover(bits, positive, train, _SETTINGS, MOST_RULES):
        found = [Fit(own.predict(bits, len(train)), rules=own) for own in sets]
        fits.append(
            min(found, key=lambda fit: np.count_nonzero((fit.positive != positive) & train))
        )
    return fits


def logistic(rows: Words | Singles, positive: Flags, train: Flags, seed: int) -> list[Fit]:
    """Ridge logistic regressions, on more and more of the features that best follow the label."""
    from sklearn.linear_model import LogisticRegression

    matrix = _screened(rows, positive, train, _LOGISTIC[-1][0]).astype(float)
    if rows.dtype != np.uint64:
        spread = matrix[train].std(axis=0)
        matrix = (matrix - matrix[train].mean(axis=0)) / np.where(spread > 0, spread, 1)
    return [
        _fitted(LogisticRegression(C=c, max_iter=1000), matrix[:, :size], positive, train)._replace(
            setting=f"features: {size:,}; C: {c:g}"
        )
        for size, c in dict.fromkeys((min(size, len(rows)), c) for size, c in _LOGISTIC)
    ]


def forest(rows: Words | Singles, positive: Flags, train: Flags, seed: int) -> list[Fit]:
    """A random forest, on the features that best follow the label."""
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(_FOREST_TREES, random_state=seed)
    return [_fitted(model, _screened(rows, positive, train, _FOREST_FEATURES), positive, train)]


def any_estimator(model: Any, matrix: Any, positive: Flags, train: Flags, seed: int) -> list[Fit]:
    """A fresh copy of a caller's estimator, on all of the caller's matrix."""
    from sklearn.base import clone

    return [_fitted(clone(model, safe=False), matrix, positive, train)]


class Model(NamedTuple):
    learner: Learner
    has_sizes: bool
    """Whether it gives several classifiers, for inner folds to choose from."""
    described: str


_SCREENED = "the features that correlate best with the label among the train tips"
MODELS = {
    "rules": Model(
        rules,
        True,
        "a set covering machine (Marchand and Shawe-Taylor 2002), which is an AND or an OR of up "
        f"to {MOST_RULES} rules, each the presence or absence of a feature",
    ),
    "logistic": Model(
        logistic,
        True,
        f"a logistic regression with a ridge penalty, on up to {_LOGISTIC[-1][0]:,} of {_SCREENED}",
    ),
    "forest": Model(
        forest,
        False,
        f"a random forest of {_FOREST_TREES} trees, on up to {_FOREST_FEATURES:,} of {_SCREENED}",
    ),
}


def _screened(rows: Words | Singles, positive: Flags, train: Flags, most: int) -> Singles:
    """The columns that correlate best with the label on the train tips, the best first."""
    share = positive[train].mean()
    if rows.dtype == np.uint64:
        bits = np.asarray(rows, np.uint64)
        mean = counts(bits, packed(train)) / train.sum()
        covariance = counts(bits, packed(train & positive)) / train.sum() - mean * share
        variance = mean * (1 - mean)
    else:
        values = rows[:, train].astype(float)
        covariance, variance = values @ (positive[train] - share), values.var(axis=1)
    strength = np.divide(covariance**2, variance, out=np.zeros(len(rows)), where=variance > 0)
    best: Longs = np.argsort(-strength, kind="stable")[:most]
    return unpacked(rows[best], len(train)).T.astype(np.float32)


def _fitted(model: Any, matrix: Any, positive: Flags, train: Flags) -> Fit:
    if len(seen := np.unique(positive[train])) == 1:  # most estimators refuse a single class
        return Fit(seen.repeat(len(train)), seen.repeat(len(train)).astype(float))
    with one_blas_thread():
        rows = getattr(matrix, "iloc", matrix)[np.flatnonzero(train)]
        model.fit(rows, positive[train].astype(int))
        scores = None
        if hasattr(model, "predict_proba"):
            scores = model.predict_proba(matrix)[:, 1]
        elif hasattr(model, "decision_function"):
            scores = model.decision_function(matrix)
        return Fit(np.asarray(model.predict(matrix)) >= 0.5, scores)


@dataclass(frozen=True)
class Training:
    """One fold's work, as a task for `Workers`. It holds no label but those of its train tips."""

    learner: Learner
    features: Any
    positive: Flags
    train: Flags
    inner: list[Codes]
    """Each inner fold's sides."""
    seed: int

    def __call__(self, workers: Workers) -> Fit:
        fits = self.learner(self.features, self.positive, self.train, self.seed)
        errors, tips = [], 0
        for done, side in enumerate(self.inner, 1):
            workers.report(done / (len(self.inner) + 1))
            tried = self.learner(self.features, self.positive, side == TRAIN, self.seed)
            errors.append(
                [((own.positive != self.positive) & (side == TEST)).sum() for own in tried]
            )
            tips += int((side == TEST).sum())
        return fits[simplest_good(np.array(errors), tips) if errors else 0]


def simplest_good(errors: Longs, tips: int) -> int:
    """The first classifier within one standard error of the best (Breiman et al. 1984).

    `errors` has a row for each fold. Where a gain comes from one held-out lineage, the standard
    error between folds is the larger, and counts. It does not for the first classifier, which would
    else win whenever one lineage holds most of a class.
    """
    total, folds = errors.sum(axis=0), len(errors)
    best = int(total.argmin())
    margin = np.full(len(total), np.sqrt(total[best] * (1 - total[best] / tips)))
    if folds > 1:
        between = np.sqrt(folds) * (errors - errors[:, [best]]).std(axis=0, ddof=1)
        margin[1:] = np.maximum(margin, between)[1:]
    return int(np.argmax(total <= total[best] + margin))
