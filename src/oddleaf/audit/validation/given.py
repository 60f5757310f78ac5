"""Folds and predictions that were made elsewhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oddleaf.audit.folds.make import APART, MIXED, Column, Scheme
from oddleaf.audit.tips.join import Join, as_texts, blanked, coded, same_value
from oddleaf.audit.tips.measurements import Breakpoint, classes_at
from oddleaf.audit.tips.split_column import TEST, TRAIN, UNUSED, Values, sides_of
from oddleaf.audit.validation.findings import Guarantee
from oddleaf.audit.validation.study import Outcome, Study
from oddleaf.audit.validation.training import Plan
from oddleaf.errors import InputError, count, for_caller, note, quoted, some
from oddleaf.kernels.arrays import Floats


def given_plans(
    study: Study, join: Join, splits: Mapping[Any, Column], test: Values, train: Values
) -> tuple[dict[str, Plan], dict[str, Any]]:
    """The folds, by the claim that an audit finds them to test; and each one's key in `splits`."""
    plans, keys = {}, dict[str, Any]()
    for key, column in splits.items():
        sides = sides_of(join, as_texts("split", column, len(join.leaf)), test, train)
        sides = sides._replace(fold=np.where(study.used, sides.fold, np.int32(UNUSED)))
        for name, side in zip(sides.names, sides.each(), strict=True):
            if TEST not in side or TRAIN not in side:
                raise InputError(f"fold {quoted(name)} has no labelled tip to test, or to train on")
        kind = study.audit(sides).claim
        if kind in plans:
            cause = f"the folds {some([str(keys[kind]), str(key)])} are of one kind, {kind}"
            raise InputError(f"{cause}; validate them one at a time")
        lineage = study.lineage.codes if study.lineage and kind != MIXED else None
        if lineage is not None and kind == APART:
            shared = [
                set(lineage[own == TEST]) & set(lineage[own == TRAIN]) for own in sides.each()
            ]
            if cut := len(set().union(*shared)):
                note(f"the given folds hold out clades, but they cut {count(cut, 'lineage')}")
        inner = Scheme(study.tree, MIXED if kind == MIXED else APART, study.min_length, lineage)
        plans[kind], keys[kind] = Plan(sides, count(len(sides.names), "given fold"), inner), key
    return plans, keys


def given_outcome(
    join: Join,
    plan: Plan,
    classes: dict[str, bool],
    predictions: Column | None,
    scores: Column | None,
    breakpoint: Breakpoint,
) -> Outcome:
    """Held-out predictions; `classes` says which labels are positive."""
    tested, score = plan.sides.fold >= 0, None if scores is None else _scores(join, scores)
    if predictions is not None:
        cells = as_texts("predictions", predictions, len(join.leaf))
        column = coded(classes_at(breakpoint, cells, "prediction"))
        is_positive = {same_value(value): own for value, own in classes.items()}
        for value in (own for own in column.values if same_value(own) not in is_positive):
            cause = f"the prediction {quoted(value)} is none of the labels, {some(classes)}"
            scored = for_caller("pass scores as scores=", "title a column of scores 'score'")
            raise InputError(f"{cause}; code them alike, or {scored}")
        code = join.by_leaf("predictions", column)
        answered = code >= 0
        predicted = np.array([*(is_positive[same_value(own)] for own in column.values), False])[
            code
        ]
    else:
        assert score is not None
        if ((score < 0) | (score > 1)).any():
            raise InputError("the scores are no probabilities; give predictions beside them")
        note("for want of predictions, a score of 0.5 or more counts as positive")
        answered, predicted = ~np.isnan(score), score >= 0.5
    if not (tested & answered).any():
        raise InputError("no test tip has a prediction")
    if silent := int((tested & ~answered).sum()):
        note(f"left out of the scores: {count(silent, 'test tip')} without a prediction")
    if score is not None and np.isnan(score[tested & answered]).any():
        note("some test tips have no score, so there is no AUC")
        score = None
    how = for_caller("audit_split", "`oddleaf audit`")
    why = f"the classifiers' train errors and class are not known; {how} can certify one fold"
    return Outcome(
        plan.sides, plan.held_out, answered, predicted, score, Guarantee(no_guarantee=why)
    )


def _scores(join: Join, column: Column) -> Floats:
    cells, numbers = blanked(as_texts("scores", column, len(join.leaf))), []
    for cell in cells:
        try:
            numbers.append(float(cell.replace(",", ".") or "nan"))
        except ValueError:
            raise InputError(f"the score {quoted(cell)} is no number") from None
    return join.spread("scores", np.array(numbers), ~np.isnan(numbers), np.nan, "{:g}".format)
