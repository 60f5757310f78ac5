"""The rows that stand for source trees."""

import numpy as np
import pytest

from oddleaf.core.immutable import replace
from oddleaf.core.sources.gather import gather
from oddleaf.learn.data import trees_to_rows
from oddleaf.simulate import random_tree


@pytest.mark.filterwarnings("ignore::oddleaf.InputWarning")
@pytest.mark.parametrize("fans", [False, True])
def test_each_tree_that_holds_a_sampled_question_votes_on_it(fans, monkeypatch):
    monkeypatch.setattr(trees_to_rows, "_VOTING_LEAVES", 20)
    rng, names = np.random.default_rng(0), [f"t{number}" for number in range(12)]
    shapes = ("ladder", 0), ("yule", 0), ("yule", 0.5), ("yule", 1)
    trees = [
        random_tree(rng.permutation(names)[:size].tolist(), shape, polytomies=share, seed=rng)
        for size in (2, 3, 7, 12)
        for shape, share in shapes
    ]
    sources = gather([replace(tree, weight=rng.uniform(1, 2)) for tree in trees], fans)
    asked, votes, _ = trees_to_rows._some_questions(sources, rng)
    expected = np.zeros((300, 4))
    for row, question in enumerate(sources.names.array[asked[:300]].tolist()):
        for tree in sources.trees:
            if set(question) <= set(tree.names):
                [odd] = tree.topology.odd_positions(tree.names.find(question)[None])
                expected[row, odd] += tree.weight * (fans or odd < 3)
    assert np.allclose(votes[:300], expected)


def test_the_clades_of_many_sources_are_thinned_but_not_a_rare_or_a_heavy_one(monkeypatch):
    monkeypatch.setattr(trees_to_rows, "_FEWEST_ROWS", 1)
    monkeypatch.setattr(trees_to_rows, "_CLADES_PER_ITEM", 200)
    trees = [random_tree(20, seed=seed) for seed in range(2000)]
    trees[0] = replace(trees[0], weight=1000.0)
    trees[1] = random_tree(["0", "1", "2", "rare"], "ladder")
    joined = gather(trees).joined
    leaves, weights = trees_to_rows._sample(joined, 21, np.random.default_rng(0))
    defining = joined.topology.leaf_at[trees_to_rows._defining(joined)]
    needed = (joined.source[defining[:, 0]] == 0) | (joined.item[defining] == 20).any(axis=1)
    assert len(leaves) < len(defining) / 5
    assert set(map(tuple, defining[needed].tolist())) <= set(map(tuple, leaves.tolist()))
    assert weights.sum() == pytest.approx(joined.mass.sum(), rel=0.05)
