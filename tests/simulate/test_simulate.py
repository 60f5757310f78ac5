from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from oddleaf import InputError
from oddleaf.simulate import answers_from_tree, answers_from_vectors, random_tree
from tests.reference.trees import all_trees, awkward, clades, parse


@pytest.mark.parametrize("shape, power", [("yule", 1), ("uniform", 0)])
def test_random_shapes_have_their_distribution(shape, power):
    rng, trees = np.random.default_rng(0), all_trees("abcd", binary=True)
    seen = Counter(clades(random_tree("abcd", shape, seed=rng)) for _ in range(3000))
    odds = np.array([np.prod([len(c) - 1.0 for c in tree]) ** -power for tree in trees])
    assert chisquare([seen[tree] for tree in trees], 3000 * odds / odds.sum()).pvalue > 0.001


def test_fixed_shapes():
    assert sorted(map(len, clades(random_tree(6, "ladder")))) == [2, 3, 4, 5, 6]
    assert sorted(map(len, clades(random_tree(7, "balanced")))) == [2, 2, 2, 3, 4, 7]
    assert len(clades(random_tree(9, polytomies=1))) == 1
    assert len(clades(random_tree(2000, polytomies=0.3))) == pytest.approx(1400, abs=70)


@pytest.mark.parametrize("tree", awkward(4), ids=repr)
@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_share_of_wrong_answers_is_the_noise(tree, noise):
    assert tree.score(answers_from_tree(tree, 20_000, noise=noise)) == pytest.approx(
        1 - noise, abs=0.04 * noise
    )


def test_questions_are_uniform_and_wrong_answers_even():
    rows = answers_from_tree(random_tree(5), 12_000, noise=2 / 3).rows
    seen = Counter((frozenset(row[:2]), row[2]) for row in rows.tolist())
    assert len(seen) == 30 and chisquare(list(seen.values())).pvalue > 0.001


@pytest.mark.parametrize("kind", ["odd", "anchor"])
def test_open_questions_are_skipped_or_guessed(kind):
    tree = parse("((a,b,c),d,e);")
    skipped = tree.evaluate(answers_from_tree(tree, 500, kind=kind, ties="skip"))
    assert (skipped.accuracy, skipped.ties, skipped.rows) == (1, 0, 500)
    guessed = answers_from_tree(tree, 5000, kind=kind, ties="guess")
    assert tree.evaluate(guessed).ties > 0.3 and not guessed.fans.any()


@pytest.mark.parametrize("kind", ["odd", "anchor"])
def test_vectors_follow_the_distance_rule(kind):
    points = np.random.default_rng(0).random((20, 3))
    a, b, c = points[answers_from_vectors(points, 500, kind=kind).rows.T]
    ab, ac, bc = (np.linalg.norm(x - y, axis=1) for x, y in ((a, b), (a, c), (b, c)))
    assert np.all(ab <= ac) and np.all(ab <= bc) == (kind == "odd")


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: random_tree(0), "at least one"),
        (lambda: random_tree(5, "bushy"), "yule, uniform"),
        (lambda: random_tree(5, seed=-1), "seed"),
        (lambda: answers_from_tree(random_tree(2), 1), "three items"),
        (lambda: answers_from_tree(random_tree(5), 1, noise=10), "10% as 0.1"),
        (lambda: answers_from_tree(parse("(a,b,c);"), 1, ties="skip"), "open"),
        (lambda: answers_from_vectors([[1], [2], [np.nan]], 1), "finite"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
