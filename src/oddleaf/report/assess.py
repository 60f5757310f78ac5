"""What the report says about a model and some answers."""

import warnings
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from oddleaf.core.answers import rows_in
from oddleaf.core.fitted import FittedTree
from oddleaf.core.forest import Forest
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets, concatenate, file_of, replace
from oddleaf.errors import InputError, InputWarning, count
from oddleaf.kernels.arrays import Floats, Ints, Longs
from oddleaf.learn.fit import fit
from oddleaf.learn.holdout import Ceiling, answer_folds, noise_ceiling, question_numbers
from oddleaf.learn.workers import Workers

_SHARES = (1 / 8, 1 / 4, 1 / 2, 1.0)
_FEWEST_QUESTIONS, _FEWEST_REPEATED = 10, 100
_WORST = 10
_DEGREES = (
    (0.96, "tree-like"),
    (0.85, "largely tree-like"),
    (0.5, "only partly tree-like"),
    (0.0, "far from any tree"),
)


class Point(NamedTuple):
    """Held-out accuracy after learning from some answers."""

    answers: int
    tree: float
    forest: float


class Misfit(NamedTuple):
    name: str
    answers: int
    agreement: float


@dataclass(frozen=True)
class Assessment:
    curve: list[Point]
    chance: float
    held_out: int
    how: str
    """Which answers were held out, in a sentence."""
    model: float | None
    """The given model's accuracy on those answers, if it is known not to have seen them."""
    ceiling: Ceiling | None
    agreement: float
    """The given model's, with all the answers."""
    items: list[Misfit]
    participants: list[Misfit]
    forest: Forest

    @property
    def margin(self) -> float:
        """About two standard errors of an accuracy."""
        accuracy = np.clip(self.curve[-1].tree, 0.1, 0.9)
        return float(2 * np.sqrt(accuracy * (1 - accuracy) / self.held_out))

    @property
    def verdict(self) -> str:
        """How tree-like the answers are."""
        _, tree, forest = self.curve[-1]
        if max(tree, forest) - self.chance < 2 * self.margin:
            return (
                "Neither model clearly beats chance, so how tree-like the answers are is unknown."
            )
        reached = max(0.0, tree - self.chance) / (max(tree, forest) - self.chance)
        degree = next(words for least, words in _DEGREES if reached >= least)
        compared = f"gets {reached:.0%} of the way from chance to a forest's accuracy"
        if reached >= _DEGREES[0][0]:
            compared = "predicts them about as well as a forest"
        return f"These answers look {degree}: one tree {compared}."


def assess(
    model: Tree, given: Triplets | None, repeats: Triplets | None, seed: int, workers: Workers
) -> Assessment | None:
    """Judge by the given answers and those that the model was learned from; None without either."""
    learned = model._answers if isinstance(model, FittedTree) else None
    parts = [_over(model, part) for part in (learned, given) if part is not None]
    if not parts:
        return None
    rng, apart = np.random.default_rng(seed), len(parts) == 2 and not _one_holds_the_other(*parts)
    everything = _over(model, concatenate(parts)) if apart else max(parts, key=len)
    train, test, how = _as_given(*parts) if apart else _split(everything, rng)
    curve, forest = _curve(model if apart else None, train, test, rng, workers)
    ceiling, weights = noise_ceiling(repeats or everything), everything._weights
    earned = model._earned(everything)[0]
    return Assessment(
        curve,
        model.evaluate(test).chance,
        len(test),
        how,
        model.score(test) if apart else None,
        ceiling if ceiling and (repeats or ceiling.answers >= _FEWEST_REPEATED) else None,
        float(np.average(earned, weights=weights)),
        _worst(model.names, everything._rows, earned, weights),
        _worst_participants(model, parts[-1]),
        forest,
    )


def _as_given(train: Triplets, test: Triplets) -> tuple[Triplets, Triplets, str]:
    asked, tested = _questions_of(train, test)
    how = f"Held out: the {count(len(test), 'answer')} given, taken as new to the model."
    if (seen := np.isin(tested, asked).mean()) >= 0.05:
        how += f" {seen:.0%} of them are about three items that training also asked about."
    return train, test, how


def _split(answers: Triplets, rng: np.random.Generator) -> tuple[Triplets, Triplets, str]:
    if question_numbers(answers).max(initial=0) + 1 < _FEWEST_QUESTIONS:
        cause = f"a comparison needs {_FEWEST_QUESTIONS} different questions or more"
        raise InputError(f"{cause}; give more answers, or --tree-only", file_of(answers))
    held = answer_folds(answers, seed=rng) == 0
    how = f"Held out: a fifth of the questions, {count(int(held.sum()), 'answer')}."
    return answers[~held], answers[held], f"{how} Both models were fitted anew on the rest."


def record(found: Assessment | None) -> dict[str, object]:
    """The keys of --json."""
    if found is None:
        return {}
    return {
        "tree": found.curve[-1].tree,
        "forest": found.curve[-1].forest,
        "model": found.model,
        "chance": found.chance,
        "ceiling": found.ceiling and asdict(found.ceiling),
        "held_out": found.held_out,
        "verdict": found.verdict,
        "curve": [point._asdict() for point in found.curve],
        "worst_items": [misfit._asdict() for misfit in found.items],
        "worst_participants": [misfit._asdict() for misfit in found.participants],
    }


def _over(model: Tree, answers: Triplets) -> Triplets:
    """The answers that count, over the model's own items."""
    answers = replace(answers, names=model.names, rows=rows_in(model.names, answers))
    return answers[answers._weights > 0]


def _questions_of(one: Triplets, other: Triplets) -> list[Longs]:
    both = replace(one, rows=np.concatenate([one._rows, other._rows]))
    return np.split(question_numbers(both), [len(one)])


def _one_holds_the_other(learned: Triplets, given: Triplets) -> bool:
    """Whether the smaller table's rows are among the larger's. Fresh answers to the same questions
    give themselves away by rows that the other lacks, or holds less often."""
    if given.kind != learned.kind:
        cause = f"the model was learned from answers of kind {learned.kind!r}, and these are not"
        raise InputError(f"{cause}; give answers of that kind", file_of(given))
    places = np.array([3 * (given.kind == "anchor"), 0, 1])
    codes = [
        question * 9 + part._rows.argsort(axis=1).argsort(axis=1) @ places
        for part, question in zip((learned, given), _questions_of(learned, given), strict=True)
    ]
    one, other = (np.bincount(c, minlength=np.concatenate(codes).max() + 1) for c in codes)
    return bool(np.minimum(one, other).sum() >= 0.995 * min(len(learned), len(given)))


def _curve(
    model: Tree | None, train: Triplets, test: Triplets, rng: np.random.Generator, workers: Workers
) -> tuple[list[Point], Forest]:
    """Tree and forest on growing shares of the questions; `model` spares a fit if it can."""
    question = question_numbers(train)
    place = rng.permutation(question.max() + 1)[question] / (question.max() + 1)
    points, fitted = [], {}
    for step, share in enumerate(_SHARES):
        part = train[place < share]
        for turn, method in enumerate(("auto", "forest")):
            span = workers.within((step + 0.3 * turn) / 4, (step + 0.3 + 0.7 * turn) / 4)
            own = getattr(model, "method", None) in (("search", "build"), ("forest",))[turn]
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                fitted[method] = (
                    model
                    if model and own and share == 1
                    else fit(part, rng, method=method, threads=span.threads, progress=span.report)
                )
        points.append(Point(len(part), fitted["auto"].score(test), fitted["forest"].score(test)))
    assert isinstance(fitted["forest"], Forest)
    return points, fitted["forest"]


def _worst_participants(model: Tree, answers: Triplets) -> list[Misfit]:
    people = answers._participants
    if people is None:
        return []
    return _worst(people.names, people.code[:, None], model._earned(answers)[0], answers._weights)


def _worst(names: tuple[str, ...], members: Ints, earned: Floats, weights: Floats) -> list[Misfit]:
    """Those furthest below the mean in standard errors, so that a few answers prove little."""
    flat, repeat = members.ravel(), members.shape[1]
    answers = np.bincount(flat, minlength=len(names))
    weight = np.bincount(flat, weights.repeat(repeat), len(names))
    agreement = np.bincount(flat, (earned * weights).repeat(repeat), len(names)) / weight.clip(
        min=1e-300
    )
    shortfall = (np.average(earned, weights=weights) - agreement) * np.sqrt(answers)
    worst = np.argsort(-shortfall, kind="stable")[:_WORST]
    return [
        Misfit(names[k], int(answers[k]), float(agreement[k])) for k in worst if shortfall[k] > 1e-9
    ]
