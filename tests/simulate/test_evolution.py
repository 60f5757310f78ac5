from itertools import product

import numpy as np
import pytest

from oddleaf import InputError
from oddleaf.simulate import binary_genomes, evolve
from tests.reference import bounds
from tests.reference.trees import awkward, parse


@pytest.mark.parametrize("varying", [False, True])
def test_the_leaves_follow_the_model(varying):
    rng = np.random.default_rng(0)
    for tree in awkward(2):
        steps, start = max(bounds.steps_of(tree)), rng.dirichlet(np.ones(3))
        kernels = 0.6 * np.eye(3) + 0.4 * rng.dirichlet(np.ones(3), (steps, 3))
        kernels = kernels if varying else np.repeat(kernels[:1], steps, axis=0)
        states = evolve(tree, start, kernels if varying else kernels[0], 20_000, seed=rng)
        for first, last in product(range(3), repeat=2):
            factors = np.ones((tree.n_leaves, 3))
            factors[[0, -1]] = np.eye(3)[[first, last]]
            seen = np.mean((states[:, 0] == first) & (states[:, -1] == last))
            assert seen == pytest.approx(
                bounds.expectation(tree, start, kernels, factors), abs=0.015
            )


def test_one_leaf():
    assert evolve(parse("a;"), [0, 1], np.eye(2), 2).tolist() == [[1], [1]]
    assert binary_genomes(parse("a;"), 3).features.shape == (1, 3)


def test_genomes_differ_by_the_time_since_they_parted():
    genomes = binary_genomes(parse("((a:1,b:0.5):3,c:2);"), 50_000, rule_size=2, rate=0.5)
    a, b, c = genomes.features
    for one, other, age in ((a, b, 1 / 4), (a, c, 1), (b, c, 1)):
        assert np.mean(one != other) == pytest.approx((1 - np.exp(-2 * age)) / 2, abs=0.01)
    assert (genomes.labels == genomes.features[:, genomes.rule].any(axis=1)).all()


@pytest.mark.parametrize(
    ("start", "kernel"),
    [
        ([0.5, 0.4], np.eye(2)),
        ([1, 0], np.eye(3)),
        ([1, 0], [np.eye(2)] * 3),
        ([1, 0], [[2, -1]] * 2),
    ],
)
def test_refuses_what_is_no_model(start, kernel):
    with pytest.raises(InputError):
        evolve(parse("((a,b),c);"), start, kernel)
