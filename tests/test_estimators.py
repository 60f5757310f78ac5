import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import coo_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score

import oddleaf
from oddleaf import InputError, InputWarning
from oddleaf.estimators import TripletForest, TripletPosterior, TripletTree
from oddleaf.simulate import answers_from_tree, random_tree

TRUTH = random_tree(8, seed=1)
ODD, ANCHORED = (answers_from_tree(TRUTH, 200, kind=kind) for kind in ("odd", "anchor"))
NAMED = np.char.add("item ", ODD.rows.astype(str))
TURN, SWAP = np.arange(200) % 3, np.arange(200) % 2 == 1


def shuffled(rows):
    return np.array([np.roll(row, turn + 1) for row, turn in zip(rows, TURN, strict=True)])


SWAPPED = np.where(SWAP[:, None], ANCHORED.rows[:, [0, 2, 1]], ANCHORED.rows)
VOTES = np.where(SWAP, -2, 1)
FLAT = SWAPPED[:, 0], 8 * SWAPPED[:, 1] + SWAPPED[:, 2]
FORMS = {
    "triplets": (ODD, None, None, ODD.names.array[ODD.rows[:, 2]]),
    "ids": (ODD.rows, None, None, ODD.rows[:, 2]),
    "names": (NAMED.tolist(), None, None, NAMED[:, 2]),
    "pandas": (pd.DataFrame(NAMED[:, ::-1], columns=["odd", "b", "a"]), None, None, NAMED[:, 2]),
    "polars": (
        pl.DataFrame(ANCHORED.rows, ["anchor", "near", "far"]),
        None,
        None,
        ANCHORED.rows[:, 1],
    ),
    "with answers": (
        pd.DataFrame(shuffled(NAMED), columns=list("abc")).assign(odd=NAMED[:, 2], weight=2),
        *(None, None, NAMED[:, 2]),
    ),
    "positions": (shuffled(ODD.rows), TURN, None, TURN),
    "odd names": (shuffled(NAMED), NAMED[:, 2], None, NAMED[:, 2]),
    "odd ids": (shuffled(ODD.rows), ODD.rows[:, 2], None, ODD.rows[:, 2]),
    "list-order": (ANCHORED.rows.astype(np.uint32), None, "anchor", ANCHORED.rows[:, 1]),
    "list-boolean": (SWAPPED, ~SWAP, None, ~SWAP),
    "nearer positions": (SWAPPED, 1 + SWAP, "anchor", 1 + SWAP),
    "all ones": (ANCHORED.rows, np.ones(200, int), None, [1] * 200),
    "other titles": (
        pl.DataFrame(SWAPPED, ["reference", "left", "right"]).with_columns(
            choice=1 + SWAP, count=3
        ),
        *(None, None, 1 + SWAP),
    ),
    "list-count": (SWAPPED, VOTES, None, np.sign(VOTES)),
    "scipy": (coo_array((VOTES, FLAT), shape=(8, 64)), None, None, np.sign(VOTES)),
    "tensor": (
        SimpleNamespace(coords=SWAPPED.T, data=VOTES, shape=(8, 8, 8)),
        None,
        None,
        np.sign(VOTES),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_learned_and_answered_alike(form):
    X, y, kind, expected = FORMS[form]
    model = TripletTree(kind, method="exact").fit(X, y)
    assert model.predict(X).tolist() == list(expected) and model.score(X, y) == 1
    assert model.predict_proba(X).max(axis=1).min() > 0.85


@pytest.mark.parametrize("estimator", [TripletTree(), TripletPosterior(samples=8), TripletForest()])
def test_the_scikit_learn_protocol(estimator):
    with pytest.raises(NotFittedError):
        estimator.predict(ODD)
    fitted = clone(estimator).set_params(random_state=3).fit(ODD)
    again = pickle.loads(pickle.dumps(fitted))
    assert (again.predict_proba(ODD) == fitted.predict_proba(ODD)).all()
    assert again.score(ODD) == fitted.model_.score(ODD) > 0.97
    assert again.cut(2).tolist() == TRUTH.cut(2).tolist() and not hasattr(clone(again), "model_")


def test_grid_search_and_cross_validation():
    noisy = answers_from_tree(random_tree(12), 600, noise=0.2)
    folds = PredefinedSplit(oddleaf.answer_folds(noisy, 3))
    search = GridSearchCV(TripletTree(), {"method": ["mincut", "exact"]}, cv=folds).fit(noisy)
    assert search.best_params_ == {"method": "exact"} and 0.7 < search.best_score_ < 0.9
    scores = cross_val_score(TripletTree(method="exact"), SWAPPED, ~SWAP, scoring="accuracy", cv=2)
    assert scores.min() > 0.9
    areas = cross_val_score(TripletTree(method="exact"), SWAPPED, ~SWAP, scoring="roc_auc", cv=2)
    assert areas.min() > 0.9


def test_unseen_items_are_guessed():
    model = TripletTree().fit([["a", "b", "c"]])
    with pytest.warns(InputWarning, match="guessed 1 question"):
        assert model.score([["b", "a", "c"], ["a", "b", "new"]]) == pytest.approx(2 / 3)
        assert model.predict_proba([["a", "b", "new"]]).tolist() == [[1 / 3] * 3]
        assert model.predict([["c", "a", "b"], ["a", "b", "new"]])[0] == "c"


@pytest.mark.parametrize(
    ("X", "y", "kind", "cause"),
    [
        (ANCHORED, None, "odd", "of kind"),
        (SWAPPED, ~SWAP, "odd", "anchor"),
        (SWAPPED, 1 + SWAP, None, "1 and 2"),
        (SWAPPED, SWAP.astype(int), None, "0 and 1"),
        (NAMED, ["other"] * 200, None, "row 1: the answer 'other'"),
        (NAMED, TURN[:5], None, "5 answers for 200"),
        (pd.DataFrame(NAMED, columns=list("abc")), None, None, "no answers"),
    ],
)
def test_what_cannot_be_told_is_refused(X, y, kind, cause):
    with pytest.raises(InputError, match=cause):
        TripletTree(kind).fit(X, y)
