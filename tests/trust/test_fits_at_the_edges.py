"""On few items and on unanimous or much repeated answers, every method finds what they say."""

from functools import cache

import numpy as np
import pytest

import oddleaf
from oddleaf import Triplets
from oddleaf.learn.methods import METHODS
from oddleaf.simulate import answers_from_tree, random_tree
from tests.reference.trees import accuracy, all_trees


def simulated(n_items, n_answers, noise, kind="odd"):
    return answers_from_tree(random_tree(n_items, seed=n_items), n_answers, noise=noise, kind=kind)


ANSWERS = {
    "one answer": Triplets([["cat", "dog", "bus"]]),
    "one answer, 100 times": Triplets([["cat", "dog", "bus"]] * 100),
    "large counts": Triplets(
        [[0, 1, 2], [0, 2, 1], [0, 1, 3], [2, 3, 0]], weights=[90001, 5000, 70000, 30000]
    ),
    "5 items, noisy": simulated(5, 2000, 0.1),
    "6 items, unanimous": simulated(6, 1000, 0),
    "7 items, anchored": simulated(7, 1000, 0.2, "anchor"),
    "8 items, noisy": simulated(8, 3000, 0.1),
}


@cache
def best_tree(name):
    answers, best = ANSWERS[name], oddleaf.fit(ANSWERS[name], method="exact")
    if len(answers.names) < 5:
        trees = all_trees(answers.names, binary=True)
        assert best.score(answers) == pytest.approx(max(accuracy(own, answers) for own in trees))
    return best


@pytest.mark.parametrize("name", ANSWERS)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_agrees_with_the_answers_as_the_best_tree_does(method, name):
    answers, best = ANSWERS[name], best_tree(name)
    if method == "build" and best.score(answers) < 1:
        with pytest.raises(oddleaf.Conflict):
            oddleaf.fit(answers, method=method)
        return
    model = oddleaf.fit(answers, method=method)
    assert min(model.score(answers), model.tree.score(answers)) > best.score(answers) - 0.02
    pairs = np.triu_indices(len(answers.names), 1)
    assert np.corrcoef(model.dissimilarity()[pairs], best.dissimilarity()[pairs])[0, 1] > 0.9
    if name == "one answer":
        assert method == "build" or model.predict_proba(answers).max() < 0.9


@pytest.mark.parametrize("seed", range(4))
def test_the_search_shows_a_single_anchored_answer(seed):
    answer = Triplets([["i0", "i1", "i2"]], "anchor")
    assert oddleaf.fit(answer, seed, method="search").score(answer) == 1


@pytest.mark.parametrize("n_items, n_answers, seed", [(3, 100, 1), (4, 12, 4), (4, 400, 4)])
def test_the_embedding_of_unanimous_answers_stays_in_bounds(n_items, n_answers, seed):
    answers = answers_from_tree(random_tree(n_items, seed=n_items), n_answers, seed=1)
    model = oddleaf.fit(answers, seed, method="embedding")
    assert model.predict_proba(answers)[:, 2].min() > 0.9
    assert np.abs(model.coordinates).max() < 100


@pytest.mark.parametrize("n_tips", range(4, 9))
@pytest.mark.parametrize("method", ["auto", "build", "search", "exact", "mincut", "unrooted"])
def test_one_source_tree_many_times_gives_that_tree(method, n_tips):
    tree, rooted = random_tree(n_tips, seed=n_tips), method != "unrooted"
    model = oddleaf.fit([tree] * 50, method=method if rooted else "auto", rooted=rooted)
    assert oddleaf.compare(model, tree).rf == 0
