from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddleaf import Conflict, InputError, Triplets, build
from oddleaf.simulate import answers_from_tree, random_tree
from tests.reference.learning import aho
from tests.reference.trees import all_trees, awkward, clades, named_rows, odd_one

ROWS = st.lists(st.tuples(st.permutations(range(5)), st.booleans()), min_size=1, max_size=6)
FIVE = all_trees("01234")


def built(triplets):
    try:
        return clades(build(triplets))
    except Conflict:
        return None


@given(ROWS)
def test_a_tree_is_found_exactly_when_one_exists(drawn):
    fans = [fan for _, fan in drawn]
    triplets = Triplets([row[:3] for row, _ in drawn], names="01234", fans=fans)
    rows = list(zip(named_rows(triplets), fans, strict=True))
    fitting = [t for t in FIVE if all(odd_one(t, r) == (None if f else r[2]) for r, f in rows)]
    assert built(triplets) in (fitting or [None])


@pytest.mark.parametrize("tree", awkward(3), ids=repr)
@pytest.mark.parametrize("rows, noise", [(5, 0), (30, 0), (12, 0.2), (40, 0.03)])
def test_the_tree_is_ahos(tree, rows, noise):
    for seed in range(10):
        triplets = answers_from_tree(tree, rows, noise=noise, seed=seed)
        assert built(triplets) == aho(triplets)


@pytest.mark.parametrize("tree", awkward(3), ids=repr)
def test_all_answers_give_the_tree_back(tree):
    assert built(answers_from_tree(tree, 3000)) == clades(tree)


def test_a_deep_ladder():
    tree = build(Triplets([[item, item + 1, item + 2] for item in range(2998)]))
    assert tree.is_binary and tree.to_newick().startswith("(" * 2999 + "0,1),2)")


def test_random_binarisation_keeps_every_row():
    triplets = answers_from_tree(random_tree(60), 100)
    trees = [build(triplets, binary=True, seed=seed) for seed in range(3)]
    assert not build(triplets).is_binary
    assert all(tree.is_binary and tree.score(triplets) == 1 for tree in trees)
    assert all(clades(a) != clades(b) for a, b in combinations(trees, 2))


def test_a_conflict_names_its_closed_set():
    rows = [list("abc"), list("acd"), list("adb"), list("abe")]
    with pytest.raises(Conflict) as caught:
        build(Triplets(rows))
    assert caught.value.verdict.closed_set == tuple("abcd")
    assert build(Triplets(rows, weights=[1, 1, 0, 1])).n_leaves == 5


def test_too_few_items():
    with pytest.raises(InputError, match="at least three"):
        build(Triplets([], names="ab"))
