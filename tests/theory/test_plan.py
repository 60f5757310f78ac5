import math

import numpy as np
import pytest

import oddleaf
from oddleaf import InputError
from oddleaf.simulate import answers_from_tree, random_tree
from oddleaf.theory import guarantees, plan
from tests.reference.trees import all_trees, named_rows, odd_one


@pytest.mark.parametrize("n_items", [3, 4, 6])
def test_the_trees_are_counted(n_items):
    binary, every = (len(all_trees(range(n_items), only)) for only in (True, False))
    assert guarantees.log_trees(n_items, False) == pytest.approx(math.log(binary))
    assert guarantees.log_trees(n_items, True) >= math.log(every)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_guarantee_covers_every_tree_that_does_as_well_as_the_truth(noise):
    truth, rng = random_tree(5), np.random.default_rng(0)
    needed = plan(5, 0.15, noise=noise, confidence=0.9).guaranteed
    every = named_rows(answers_from_tree(truth, 500))
    questions = sorted({tuple(sorted(row)) for row in every})
    says = np.array([[odd_one(t, q) for q in questions] for t in all_trees(truth.names, True)])
    error, failures = (says != truth.predict(questions)).mean(axis=1), 0
    for _ in range(100):
        rows = named_rows(answers_from_tree(truth, needed, noise=noise, seed=rng))
        asked = [questions.index(tuple(sorted(row))) for row in rows]
        agreed = (says[:, asked] == [row[2] for row in rows]).sum(axis=1)
        failures += error[agreed >= agreed[error == 0]].max() > 0.15
    assert failures <= 10


def test_the_formulas():
    trees = math.log(math.prod(range(1, 198, 2)))
    found = plan(100, 0.05)
    assert found.guaranteed == math.ceil((trees + math.log(20)) / 0.05)
    assert found.guaranteed_any_answers == math.ceil(2 * (trees + math.log(40)) / 0.05**2)
    assert found.chosen == 664 < plan(100, 0.05, noise=0.1).chosen
    assert plan(100, 0.05, fans=True).guaranteed > found.guaranteed
    tuples = plan(100, 0.05, tuple_size=5)
    assert (tuples.guaranteed, tuples.expected, tuples.chosen) == (found.guaranteed, None, None)
    assert plan(100, 0.05, tuple_size=5, noise=0.5).guaranteed is None


@pytest.mark.parametrize("n_items", [3, 50, 3000, 10**7])
@pytest.mark.parametrize("noise", [0, 0.15, 0.5])
def test_a_budget_is_the_reverse_of_a_target(n_items, noise):
    plans = [plan(n_items, error, noise=noise) for error in (0.3, 0.05, 0.001)]
    assert [p.expected for p in plans] == sorted(p.expected for p in plans)
    for found, error in zip(plans, (0.3, 0.05, 0.001), strict=True):
        assert found.expected < found.guaranteed
        bought = plan(n_items, answers=found.expected, noise=noise).expected
        assert bought <= 1.02 * error and (bought > 0.9 * error or n_items == 3)
        assert plan(n_items, answers=found.guaranteed, noise=noise).guaranteed <= error


def test_the_expected_number_is_about_right():
    rng, needed, errors = np.random.default_rng(7), plan(60, 0.05, noise=0.15).expected, []
    for _ in range(8):
        truth = random_tree(60, seed=rng)
        tree = oddleaf.fit(answers_from_tree(truth, needed, noise=0.15, seed=rng))
        errors.append(1 - tree.score(answers_from_tree(truth, 20_000, seed=rng)))
    assert np.mean(errors) == pytest.approx(0.05, rel=0.3)


def test_a_pilot_reveals_its_noise():
    pilot = answers_from_tree(random_tree(30), 900, noise=0.2)
    found = plan(error=0.01, pilot=pilot)
    assert found.noise == pytest.approx(0.2, abs=0.06) and found.guaranteed is None
    assert 0.5 < found.expected / plan(30, 0.01, noise=0.2).expected < 2
    with pytest.raises(InputError, match="not clearly above chance"):
        plan(error=0.01, pilot=answers_from_tree(random_tree(30), 100, noise=2 / 3))
