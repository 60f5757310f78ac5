import numpy as np
import pytest

from oddleaf.core.sampling import three_different, three_nearby
from oddleaf.core.topology import leaf_groups
from oddleaf.kernels.lca import FAN, odd_positions
from oddleaf.simulate import random_tree
from tests.reference import trees as slow


def by_groups(tree, rows):
    return leaf_groups.odd_positions(
        tree.topology.parent, *tree.topology.layout, tree.topology.index, rows
    )


@pytest.mark.parametrize("parts", [2, 3, 5, 128])
@pytest.mark.parametrize("tree", slow.awkward(3), ids=repr)
def test_groups_give_the_answers_of_the_definition(tree, parts, monkeypatch):
    monkeypatch.setattr(leaf_groups, "_PARTS", parts)
    rows = three_different(tree.n_leaves, 500, np.random.default_rng(0))
    answers, asked = slow.all_answers(tree), tree.names.array[rows].tolist()
    odd = [answers[frozenset(three)] for three in asked]
    expected = [FAN if x is None else three.index(x) for three, x in zip(asked, odd, strict=True)]
    assert by_groups(tree, rows).tolist() == expected


@pytest.mark.parametrize("polytomies", [0, 0.5, 0.99, 1])
@pytest.mark.parametrize("shape", ["yule", "uniform", "balanced", "ladder"])
@pytest.mark.parametrize("n_leaves", [127, 128, 129, 5000])
def test_groups_agree_with_the_plain_index_on_large_trees(n_leaves, shape, polytomies):
    tree, rng = random_tree(n_leaves, shape, polytomies=polytomies), np.random.default_rng(0)
    near = tree.topology.leaf_at[three_nearby(np.full(20_000, n_leaves, np.int32), 1, rng)]
    rows = np.concatenate([near, three_different(n_leaves, 20_000, rng)])
    assert np.array_equal(by_groups(tree, rows), odd_positions(tree.topology.index, rows))


@pytest.mark.parametrize("names", [range(300), range(299, -1, -1), range(0, 900, 3)], ids=str)
def test_a_large_batch_of_ids_is_answered_as_its_parts_are(names):
    tree = random_tree(map(str, names), polytomies=0.2)
    asked = np.array(names)[three_different(300, 600_000, np.random.default_rng(0))]
    parts = [tree.predict(part, fans=True) for part in np.split(asked, 60)]
    assert np.array_equal(tree.predict(asked, fans=True), np.concatenate(parts))
    by_name = tree.predict(asked[-500:].astype(str).tolist(), fans=True)
    assert parts[-1][-500:].tolist() == [int(name or -1) for name in by_name]
