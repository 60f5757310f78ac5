import numpy as np
import pytest

from oddleaf import InputError, InputWarning
from oddleaf.audit import select
from oddleaf.audit.guarantee.matching import partners
from oddleaf.simulate import random_tree
from tests.reference.trees import any_tree, awkward, some_names


def covered(tree, labelled, targets, matchings):
    side = [0 if name in labelled else 1 if name in targets else 2 for name in tree.names]
    paired = partners(tree, np.array(side, np.int8), matchings) >= 0
    return int(paired.sum()) + len(targets & labelled)


def test_each_choice_has_the_largest_gain():
    rng = np.random.default_rng(0)
    for tree in [*awkward(2), *(any_tree(int(rng.integers(3, 25)), rng) for _ in range(80))]:
        have = set(some_names(tree.names, rng, tree.n_leaves // 3 + 1)[1:])
        free = sorted(set(tree.names) - have)
        targets, candidates = set(some_names(free, rng)), set(some_names(free, rng))
        chosen = select(tree, have, 4, targets=targets, candidates=candidates)
        reached = covered(tree, have, targets, chosen.matchings)
        assert (chosen.targets, chosen.covered_before) == (len(targets), reached)
        for step in range(4):
            options = {
                tip: covered(tree, have | {tip}, targets, chosen.matchings) for tip in candidates
            }
            if step == len(chosen.tips):
                assert max(options.values()) == reached
                break
            reached += chosen.gains[step]
            assert options[chosen.tips[step]] == max(options.values()) == reached
            have.add(chosen.tips[step])
        assert chosen.covered == reached


def test_it_beats_chance():
    chosen = select(random_tree(3000), [], 60)
    assert chosen.matchings == 49 and chosen.covered > 0.95 * 3000
    assert 0.5 * 3000 < chosen.random_covered[-1] < 0.9 * chosen.covered


def test_strangers_and_nothing_to_do():
    tree = random_tree(5)
    with pytest.warns(InputWarning, match="1 id labelled that the tree lacks"):
        assert select(tree, ["0", "x"], 9).covered == 4
    with pytest.raises(InputError, match="no target"):
        select(tree, tree.names, 1)
