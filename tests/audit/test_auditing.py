from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import oddleaf
from oddleaf import InputError, InputWarning
from oddleaf.audit import TreeKFold, audit_split, make_folds
from oddleaf.simulate import random_tree
from tests.reference.trees import any_tree, awkward, clades, cut_down, parse

FOUR = parse("((a,b),(c,d));")


def test_uncovered_clades_and_errors_equal_their_definitions():
    rng = np.random.default_rng(0)
    for tree in [*awkward(2), *(any_tree(int(rng.integers(4, 60)), rng) for _ in range(40))]:
        tree = parse("[&R]" + tree.to_newick())
        ids = rng.permutation(tree.names)[: max(2, int(0.8 * tree.n_leaves))]
        is_test = np.append([False, True], rng.random(len(ids) - 2) < 0.6)
        labels, predictions = rng.integers(2, size=(2, len(ids)))
        found = audit_split(tree, ids, is_test, labels=labels, predictions=predictions)
        present = cut_down(clades(tree), ids)
        pure = [clade for clade in present if clade <= set(ids[is_test])]

        def tips_of(clade, present=present):
            return min((c for c in present if {clade.first, clade.last} <= c), key=len)

        assert {tips_of(u.clade) for u in found.uncovered} == {
            clade for clade in pure if not any(clade < other for other in pure)
        }
        assert all(
            u.unmatched == len(tips_of(u.clade) - {*found.partners}) for u in found.uncovered
        )
        rest = set(ids)
        for part in found.errors_by_clade:
            own = np.isin(ids, list(tips_of(part.clade) if part.clade else rest))
            rest -= set(ids[own])
            for kind in part.kinds:
                alike = own & (labels == int(kind.label)) & (predictions == int(kind.prediction))
                assert (kind.test, kind.train) == (
                    (alike & is_test).sum(),
                    (alike & ~is_test).sum(),
                )
            assert part.test + part.train == (own & (labels != predictions)).sum()
        assert str(found).startswith("Th")


def test_the_claim_follows_the_split():
    tree, rng = random_tree(1000), np.random.default_rng(0)
    apart, mixed = make_folds(tree, "new-lineage") == 0, rng.random(1000) < 0.05

    def claim(is_test, **options):
        return audit_split(tree, tree.names, is_test, **options).claim

    assert [claim(rng.random(1000) < p) for p in (0.1, 0.5, 0.9)] == ["same-population"] * 3
    assert (claim(apart), claim(apart | mixed)) == ("new-lineage", "in-between")
    assert claim(~(apart & (rng.random(1000) < 0.5))) == "in-between"
    assert claim(mixed, dates=2000 + 10 * mixed) == "other-dates"
    assert audit_split(FOUR, FOUR.names, [False, False, True, True]).claim == "new-lineage"


def test_clades_are_named_by_their_labels():
    tree = parse("(((a,b)'95:g__One',((c,d)0.9,e)Two)80,(f,g))root;")
    found = audit_split(tree, tree.names, [side == "t" for side in "ttttxtt"])
    assert [u.clade.name for u in found.uncovered] == ["g__One", "c to d, in Two", "f to g"]


def test_a_lineage_around_an_arbitrary_root_is_one_clade():
    tree = parse("(a,b,(c,(d,((e,f),(g,h)))));")
    [found] = audit_split(tree, tree.names, [name < "e" for name in tree.names]).uncovered
    assert found.clade.tips == 4


def test_the_order_of_the_rows_changes_nothing():
    tree, rng = random_tree(500), np.random.default_rng(0)
    table = pd.DataFrame({"ids": tree.names, "split": rng.random(500) < 0.3, "labels": 0})
    table["predictions"] = rng.random(500) < 0.1
    one, other = (
        audit_split(tree, **rows, hypotheses=1)
        for rows in (table, table.sort_values("predictions"))
    )
    assert one == other and one.partners == other.partners


def test_ids_are_accounted_for():
    tree = parse("((562.22530,007),(E_coli_K12,(GCF_1.1,(Pseudomonas,(ERR100,(x,y))))));")
    ids = ["x", "y", "x", "562.2253", "7", "e coli k12", "GCF_1", "Pseudomnas", "ERR101"]
    found = audit_split(tree, ids, ["test", "train", "test", *["train"] * 6]).ids
    assert (found.matched, found.duplicated, found.not_in_tree) == (2, ["x"], ids[3:])
    assert found.not_in_table == list(tree.names[:6])
    assert found.near_misses == dict(zip(ids[3:8], tree.names[:5], strict=True))


@pytest.mark.parametrize(
    "split",
    [
        ["train", "test"] * 2,
        ["Training", "TEST", "train", " Test"],
        np.array([False, True] * 2),
        [-1, 0] * 2,
        pl.Series(["train", "holdout"] * 2),
        pd.Series(["train", "test"] * 2, dtype="category"),
    ],
)
def test_spellings_of_a_split(split):
    assert audit_split(FOUR, FOUR.names, split).partners == {"b": "a", "d": "c"}


def test_other_values():
    split = ["val", "test", "train", "test"]
    with pytest.warns(InputWarning, match="left out 1 tip marked 'val'"):
        assert audit_split(FOUR, FOUR.names, split).matched == 1
    with pytest.warns(InputWarning, match="left out 2 tips marked 'test'"):
        assert audit_split(FOUR, FOUR.names, split, test="val").folds[0].train_tips == 1
    for others in (["1", "2"], ["old", "old"]):
        assert audit_split(FOUR, FOUR.names, [others[0], "test", others[1], "test"]).matched == 2
    assert audit_split(FOUR, FOUR.names, split, train="train").matched == 1
    assert audit_split(FOUR, FOUR.names, split, test=["val", "train"], train="test").partners == {
        "a": "b",
        "c": "d",
    }
    with pytest.warns(InputWarning, match="1 tip with an empty split"):
        assert audit_split(FOUR, FOUR.names, [None, *split[1:]]).matched == 1


def test_labels_are_compared_by_meaning():
    outcomes = {"labels": [1, 0, "R", "-"], "predictions": ["1.0", False, "r", True]}
    errors = audit_split(FOUR, FOUR.names, ["train", "test"] * 2, **outcomes).errors
    assert (errors.train, errors.test) == (0, 1)


def test_series_in_different_orders_are_refused():
    split = pd.Series(["train", "test"] * 2, FOUR.names)
    with pytest.raises(InputError, match="different indexes"):
        audit_split(FOUR, split.index, split, labels=split[::-1])


def test_dates_limit_the_pairs():
    dates = [date(2020, 1, 1), "2020-06", 1999.5, None]
    found = audit_split(FOUR, FOUR.names, ["train", "test"] * 2, dates=dates)
    assert found.partners == {"b": "a"} and "approximation" in " ".join(found.assumptions)
    assert not audit_split(
        FOUR, FOUR.names, [False, True] * 2, dates=dates, date_window=0.1
    ).matched


@pytest.mark.parametrize(
    ("ids", "split", "options", "cause"),
    [
        ("A B", "train test", {}, "no id is a tip.*'A' may be 'a'"),
        ("a b", "train train", {}, "test side is empty"),
        ("a b", "test test", {}, "train side is empty"),
        ("a z", "train test", {}, "test side is empty"),
        ("a b", "1 1", {}, "train side is empty"),
        ("a b", "val test", {}, "cannot tell the train tips"),
        ("a b c", "x y test", {}, "cannot tell the train tips"),
        ("a b", "x y", {}, "test='VALUE'"),
        ("a b", "x y", {"test": "z"}, "no row has the split 'z'"),
        ("a b a", "train test test", {}, "row 3: id 'a' has two different splits"),
        ("a b a", "train test train", {"labels": [0, 0, 1]}, "two different labels, '0' and '1'"),
        ("a b", "train test", {"labels": [0, 1], "predictions": [0.2, 0.9]}, "is a score"),
        ("a b", "train test", {"labels": ["S", "R"], "predictions": [0, 1]}, "share no value"),
        ("a b", "train", {}, "1 value for 2 ids"),
    ],
)
def test_bad_tables(ids, split, options, cause):
    with pytest.raises(InputError, match=cause):
        audit_split(FOUR, ids.split(), split.split(), **options)


def test_a_column_indexed_by_the_ids_in_another_order_is_refused():
    tree, ids = oddleaf.Tree([4, 4, 5, 5, 6, 6, -1], "abcd"), list("abcd")
    split, y = ["train", "test"] * 2, pd.Series([1, 1, 0, 0], list("dcba"))
    X = pd.DataFrame({"x": range(4)}, ids)
    for misuse in (
        lambda: audit_split(tree, ids, split, labels=y, predictions=[0, 0, 1, 1]),
        lambda: make_folds(tree, "same-population", 2, stratify=y),
        lambda: next(TreeKFold(tree, "same-population", 2).split(X, y)),
    ):
        with pytest.raises(oddleaf.InputError, match="another order"):
            misuse()
    aligned = audit_split(tree, ids, split, labels=y.loc[ids], predictions=[0, 0, 1, 1])
    assert aligned.errors.test == 0
    numbered = oddleaf.Tree(tree.parent)
    assert audit_split(numbered, list("3210"), pd.Series(split)).matched == 2
    with pytest.raises(InputError, match="another order"):
        audit_split(numbered, list("0123"), pd.Series(split, [1, 0, 2, 3]))
    with pytest.raises(InputError, match="different indexes"):
        make_folds(tree, "same-population", 2, ids=pd.Series(ids), stratify=pd.Series(split)[::-1])
    with pytest.raises(oddleaf.InputError, match="True or False"):
        TreeKFold(tree, "same-population", stratify=y)


def test_cross_validated_predictions_are_not_passed_off_as_certified():
    tree = random_tree(600)
    fold = make_folds(tree, "same-population", 3)
    given = {"labels": [0] * 600, "predictions": [1] + [0] * 599, "hypotheses": 2}
    on_test_only = given | {"predictions": np.where(fold == 0, 0, None)}
    for split, terms in (
        (fold, given),
        (fold, given | {"test": 0}),
        (fold, given | {"hypotheses": None}),
        (fold == 0, on_test_only),
    ):
        found = audit_split(tree, tree.names, split, **terms)
        assert (found.max_test_errors, found.for_scale, found.useful) == (None, {}, False)
        assert not any(own.certificate for own in found.folds) and not found.if_perfect_fit
        assert not any(map(str.isdigit, str(found).partition("\nCertificate\n  No guarantee")[2]))
        assert "No guarantee" in str(found)
    assert audit_split(tree, tree.names, fold == 0, **given).max_test_errors < 50


def test_validation_tips_do_not_make_a_held_out_lineage_look_mixed():
    tree = random_tree(400)
    apart = make_folds(tree, "new-lineage") == 0
    split = np.where(apart, np.where(np.arange(400) % 2, "val", "test"), "train")
    with pytest.warns(InputWarning, match="marked 'val'"):
        assert audit_split(tree, tree.names, split).claim == "new-lineage"
