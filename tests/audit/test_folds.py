import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.tree import DecisionTreeClassifier

from oddleaf import InputError, InputWarning, Tree
from oddleaf.audit import TreeKFold, audit_split, make_folds
from oddleaf.simulate import binary_genomes, random_tree
from tests.reference.trees import awkward, leaves_under, parse

GOALS = ["same-population", "new-lineage"]
SHAPES = ["yule", "uniform", "balanced", "ladder"]


def groups(fold):
    return frozenset(frozenset(np.flatnonzero(fold == number).tolist()) for number in set(fold))


@pytest.mark.parametrize("goal", GOALS)
def test_awkward_trees_get_even_folds(goal):
    for tree in awkward(2):
        for folds in range(2, tree.n_leaves + 1):
            for stratify in (None, np.arange(tree.n_leaves) % 3):
                sizes = np.bincount(
                    make_folds(tree, goal, folds, stratify=stratify), minlength=folds
                )
                assert sizes.min() >= 1 and sizes.max() <= 1.25 * sizes.mean() + 1


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("folds", [2, 5, 10])
@pytest.mark.parametrize("stratified", [False, True])
def test_each_goal_is_reached(shape, folds, stratified):
    tree = random_tree(2000, shape, polytomies=0.05)
    labels = binary_genomes(tree, 2, rule_size=2, rate=3, noise=0.02).labels
    for goal, low, high in (("same-population", 0.97, 1), ("new-lineage", 0, 0.05)):
        fold = make_folds(tree, goal, folds, stratify=labels if stratified else None)
        assert low <= audit_split(tree, tree.names, fold + 1).matched_share <= high
        assert np.bincount(fold).max() <= 1.25 * 2000 / folds
        if goal == "same-population":
            assert np.ptp(np.bincount(fold)) <= 2
            assert not stratified or np.ptp(np.bincount(fold, labels)) <= 3


def test_stratifying_evens_out_whole_clades():
    tree = random_tree(2000)
    labels = binary_genomes(tree, 1, rate=0.5, seed=1).labels
    spread = [
        np.ptp(np.bincount(fold, labels) / np.bincount(fold))
        for fold in (make_folds(tree, "new-lineage", stratify=given) for given in (None, labels))
    ]
    assert spread[1] < spread[0] / 2


def test_clear_lineages_are_found():
    parts = [
        random_tree([f"{k}_{i}" for i in range(40)], seed=k).to_newick()[:-1] for k in range(4)
    ]
    tree = parse("({}:9,({}:9,({}:9,{}:9):9):9);".format(*parts))
    assert groups(make_folds(tree, "new-lineage", 4)) == groups(np.arange(160) // 40)


@pytest.mark.parametrize("goal", GOALS)
def test_each_seed_gives_its_own_folds(goal):
    tree = random_tree(500)
    assert len({groups(make_folds(tree, goal, seed=seed)) for seed in range(8)}) == 8
    assert (make_folds(tree, goal, seed=3) == make_folds(tree, goal, seed=3)).all()


@pytest.mark.parametrize("goal", GOALS)
def test_the_splitter_works_in_scikit_learn(goal):
    tree = random_tree([f"t{i}" for i in range(200)])
    genomes, rows = binary_genomes(tree, 6), np.random.default_rng(0).permutation(200)[:150]
    rows = np.append(rows, rows[:5])
    ids, X, y = np.array(tree.names)[rows], genomes.features[rows], genomes.labels[rows]
    expected = groups(make_folds(tree, goal, 3, ids=ids))
    named, plain = TreeKFold(tree, goal, 3, ids=ids), TreeKFold(tree, goal, 3)
    stale = TreeKFold(tree, goal, 3, ids=ids[::-1])
    frame = pd.DataFrame(X, index=ids)
    with pytest.warns(InputWarning, match="named by the index"):
        by_index = list(stale.split(frame))
    for splits in (
        named.split(X),
        plain.split(X, groups=ids),
        plain.split(frame),
        by_index,
    ):
        splits = list(splits)
        assert {frozenset(test.tolist()) for _, test in splits} == expected
        assert all(set(ids[train]).isdisjoint(ids[test]) for train, test in splits)
    model = DecisionTreeClassifier(random_state=0)
    assert (cross_val_predict(model, X, y, cv=pickle.loads(pickle.dumps(named))) == y).mean() > 0.9
    inner = GridSearchCV(model, {"max_depth": [1, 2]}, cv=TreeKFold(tree, goal, 2, stratify=True))
    assert cross_validate(inner, frame, y, cv=plain)["test_score"].mean() > 0.9


@pytest.mark.parametrize("names", [range(40), range(100, 140), [f"t{k}" for k in range(40)]])
def test_an_integer_index_that_disagrees_with_the_ids_is_refused(names):
    tree = random_tree(list(names))
    table = pd.DataFrame({"id": names, "x": 0})
    shuffled = table.sample(frac=1, random_state=0)

    def folds(X, ids, y=None):
        splits = TreeKFold(tree, "new-lineage", 2, ids=ids).split(X, y)
        return {frozenset(test.tolist()) for _, test in splits}

    stale = [(shuffled, None), (table[::-1], None), (np.zeros((40, 1)), shuffled["x"])]
    if isinstance(names, range):
        stale.append((shuffled.set_index("id"), None))
    for X, y in stale:
        with pytest.raises(InputError, match="index of the rows and the ids disagree"):
            folds(X, tree.names, y)
    expected = groups(make_folds(tree, "new-lineage", 2, ids=shuffled["id"]))
    assert folds(shuffled, shuffled["id"]) == folds(shuffled.set_index("id"), None) == expected
    assert folds(shuffled.reset_index(drop=True), list(shuffled["id"])) == expected


def test_refusals():
    tree = random_tree(10)
    for call, cause in [
        (lambda: make_folds(tree, "random"), "unknown goal"),
        (lambda: make_folds(tree, GOALS[0], 11), "from 2 to 10"),
        (lambda: make_folds(tree, GOALS[0], 2, ids=["1", "2", "x"]), "lacks 1 id"),
        (lambda: make_folds(tree, GOALS[0], min_distance=1), "goes with the goal new-lineage"),
        (lambda: make_folds(tree, "later-dates"), "needs the tips' dates"),
        (lambda: make_folds(tree, "later-dates", dates=[2000, 2001] * 5), "need 6 different"),
        (lambda: make_folds([tree], GOALS[0]), "one Tree"),
        (lambda: list(TreeKFold(tree, GOALS[0]).split(pd.DataFrame(np.eye(10)))), "no names"),
        (lambda: list(TreeKFold(tree, GOALS[0], ids=tree.names).split(np.eye(8))), "8 rows"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def with_lengths(tree):
    lengths = np.random.default_rng(0).integers(0, 4, len(tree.parent))
    return Tree(tree.parent, tree.names, lengths=lengths)


def distances(tree):
    """Between every two leaves: the branches that lie above just one of them."""
    under = np.array([[name in own for name in tree.names] for own in leaves_under(tree)[:-1]])
    return np.einsum("b,bij->ij", tree.lengths[:-1], under[:, :, None] != under[:, None])


def test_a_least_distance_is_kept_and_joins_no_more_than_it_must():
    for tree, limit in product(map(with_lengths, awkward(3)), (0, 1, 2.5, 4)):
        ids, apart = tree.names[1:], distances(tree)[1:, 1:]
        most = connected_components(apart < limit)[0]
        if most > 1:
            splitter = TreeKFold(tree, "new-lineage", most, ids=ids, min_distance=limit)
            reached = splitter.distances(ids)
            for train, test in splitter.split(ids):
                assert (reached[test] == apart[np.ix_(test, train)].min(axis=1)).all()
            assert reached.min() >= limit
        if most < len(ids):
            with pytest.raises(InputError, match="must stay together"):
                make_folds(tree, "new-lineage", most + 1, ids=ids, min_distance=limit)


def test_named_lineages_stay_whole_at_every_level():
    tree = random_tree([f"t{i}" for i in range(300)])
    lineage = pd.Series(np.sqrt(tree.topology.start[:300]).astype(int), index=list(tree.names))
    frame = lineage.to_frame().sample(frac=1, random_state=0)
    for given in ({"lineages": lineage}, {"lineages": list(lineage), "ids": tree.names}):
        splitter = TreeKFold(tree, "new-lineage", 4, **given)
        for part in (frame[1:], frame[:200]):
            for train, test in splitter.split(part):
                assert set(part[0].iloc[train]).isdisjoint(part[0].iloc[test])
                assert 0.18 < len(test) / len(part) < 0.32
    tree, named = parse("(((a:1,b:1):1,c:5):9,(d:1,e:1):9);"), ["x", "", "y", "NA", "z"]
    with pytest.warns(InputWarning, match="2 tips took that of the nearest"):
        fold = make_folds(tree, "new-lineage", 3, lineages=named)
    assert groups(fold) == groups(np.array([0, 0, 1, 2, 2]))


@pytest.mark.parametrize("years", [np.arange(60) % 12, np.maximum(np.arange(60) - 56, 0)])
def test_folds_by_date_train_on_the_past(years):
    tree, years = random_tree(60), 2000 + years
    splits = list(TreeKFold(tree, "later-dates", 3, ids=tree.names, dates=years).split(years))
    for train, test in splits:
        assert len(test) and set(train) == set(np.flatnonzero(years < years[test].min()))
    assert len(splits) == 3 and sum(map(len, splits[-1])) == 60
    fold = make_folds(tree, "later-dates", 3, dates=years)
    found = audit_split(tree, tree.names, [f"period{own + 1}" for own in fold], hypotheses=1)
    assert (found.claim, found.max_test_errors) == ("later-dates", None)
    assert [own.train_tips for own in found.folds] == [len(train) for train, _ in splits]
