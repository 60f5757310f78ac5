import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from oddleaf import InputError
from oddleaf.audit import Configuration
from oddleaf.simulate import evolve
from tests.reference import bounds


def drawn(leaves, number, seed=0):
    rng = np.random.default_rng(seed)
    return [str(Configuration(rng.random(leaves) < rng.uniform(0.2, 0.7))) for _ in range(number)]


SMALL = ["".join(bits) for size in (1, 2, 4) for bits in product("01", repeat=size)]
EIGHT = sorted({min(bounds.orbit("".join(bits))) for bits in product("01", repeat=8)})


def fractions(text):
    return list(map(Fraction, text.split()))


@pytest.mark.parametrize(
    "text", [*SMALL, *EIGHT, *drawn(8, 5), "1000110100001011", "0110001101000010"]
)
def test_every_bound_equals_its_definition(text):
    config, ks = Configuration(text), range(1, text.count("1") + 1)
    assert (str(config.canonical), config.aut) == (min(bounds.orbit(text)), len(bounds.orbit(text)))
    assert config.exact_bounds() == bounds.tail_bounds(text)
    assert config.lower_bounds() == bounds.tail_bounds(text, per_orbit=True)
    assert config.relaxed_bounds() == [bounds.relaxed(text, k) for k in ks]
    for k, pattern, value in zip(ks, config.worst_patterns(), config.exact_bounds(), strict=True):
        assert pattern in bounds.within(text) and pattern.count("1") >= k
        assert bounds.consistent_share(text, pattern) == value


@pytest.mark.parametrize("text", [*drawn(16, 30), *drawn(32, 20), *drawn(64, 20)])
def test_the_bounds_stand_in_order(text):
    config = Configuration(text)
    lists = config.lower_bounds(), config.exact_bounds(), config.relaxed_bounds()
    for values in zip(*lists, config.matching_bounds(), strict=True):
        chain = [config.simple_lower_bound(), *values, 1]
        assert chain == sorted(chain)


def test_pruning_loses_no_pattern_at_32_leaves():
    def shares(config):
        """f for every pattern up to symmetry, with its number of errors."""
        if len(config) == 1:
            return np.array([0, 1]), np.array([1.0, config == "1"])
        (errors, left), (_, right) = (
            shares(config[: len(config) // 2]),
            shares(config[len(config) // 2 :]),
        )
        i, j = np.triu_indices(len(errors))
        return errors[i] + errors[j], (left[i] * right[j] + left[j] * right[i]) / 2

    for text in drawn(32, 10, seed=1):
        errors, share = shares(text)
        assert len(share) == 26_796
        most = [share[errors >= k].max() for k in range(1, text.count("1") + 1)]
        assert Configuration(text).exact_bounds() == most


def test_the_relaxed_bound_at_scale():
    text = drawn(128, 1)[0]
    assert Configuration(text).relaxed_bounds() == [
        bounds.relaxed(text, k + 1) for k in range(text.count("1"))
    ]
    assert Configuration("01" * 2048).relaxed_bounds() == [Fraction(1, 2 << k) for k in range(2048)]


def test_examples_4_to_6():
    apart, mixed = Configuration("00001111"), Configuration("01010101")
    assert apart.exact_bounds() == fractions("1/2 1/2 1/2 1/2")
    assert apart.worst_patterns()[2] in bounds.orbit("00001110")
    assert Configuration("00001110").aut == 8
    assert mixed.exact_bounds() == fractions("1/2 1/4 1/8 1/16")
    five = Configuration("11010100")
    assert len(five.matching) == 3
    assert five.matching_bounds() == [Fraction(2) ** (1 - k) for k in range(1, 5)]
    assert apart.simple_lower_bound() == Fraction(1, 4)
    assert Configuration("0" * 32 + "1" * 32).exact_bounds() == [Fraction(1, 2)] * 32


def test_example_7_and_lemma_7():
    config = Configuration("00001111" * 128)
    assert config.embedded_sizes() == [128] * 512
    assert config.theorem_4(2) == pytest.approx(128.18, abs=0.005)
    assert config.expected_errors(vc_dimension=2) == pytest.approx(88.0, abs=0.05)
    mixed = Configuration("10" * 512)
    assert mixed.expected_errors(vc_dimension=3) == pytest.approx(2 + 3 * math.log2(1025))
    assert mixed.expected_errors(hypotheses=1024) == pytest.approx(12)
    assert mixed.matching_bounds(1)[19] == Fraction(1025, 2**20)


@pytest.mark.parametrize("text", [*SMALL, *drawn(8, 10), *drawn(16, 10)])
def test_the_embedded_tree_is_the_largest(text):
    config, leaves = Configuration(text), list(range(len(text)))
    choices = product([False, True], repeat=len(text).bit_length() - 1)
    trees = [tree for levels in choices for tree in bounds.embedded(leaves, levels)]
    for leaf, size in zip(config.test_leaves, config.embedded_sizes(), strict=True):
        fitting = [tree for tree in trees if [i for i in tree if text[i] == "1"] == [leaf]]
        assert config.embedded_tree(leaf) in fitting
        assert size == len(config.embedded_tree(leaf)) == max(map(len, fitting))


@pytest.mark.parametrize("text", ["01", *EIGHT[1:-1:2], *drawn(16, 2)])
def test_the_witness_reaches_the_lower_bound(text):
    config = Configuration(text)
    for k, bound in enumerate(config.lower_bounds(), 1):
        model = config.witness(k)
        assert bound <= model.probability <= config.exact_bounds()[k - 1]
        errs, kernels = np.array(model.concept), [model.kernel] * len(text)
        chance = sum(
            bounds.expectation(config.tree, model.start, kernels, [errs == int(bit) for bit in e])
            for e in bounds.within(text)
            if e.count("1") >= k
        )
        assert model.probability == pytest.approx(chance)


def test_the_witness_runs_in_the_simulator():
    config = Configuration("11010100")
    model, is_test = config.witness(2), np.array(list("11010100")) == "1"
    wrong = np.array(model.concept)[evolve(config.tree, model.start, model.kernel, 40_000)]
    seen = ~wrong[:, ~is_test].any(axis=1) & (wrong[:, is_test].sum(axis=1) >= 2)
    assert seen.mean() == pytest.approx(float(model.probability), abs=0.005)


def test_theorem_4_is_no_guarantee():
    """A tip is its cherry's id and a fair bit; the class holds the empty set and the singletons."""
    config = Configuration("1" + "0" * 1023)

    def step(states, _, time, rng):
        if time < 10:
            return rng.integers(2**60, size=len(states))
        return 2 * states + rng.integers(2, size=len(states))

    errors = []
    for states in evolve(config.tree, lambda n, _: np.zeros(n, int), step, 200):
        ids, times = np.unique(states[1:] // 2, return_counts=True)
        [lone] = states[1:][states[1:] // 2 == ids[times == 1]]
        flagged = lone ^ 1
        assert flagged not in states[1:]
        errors.append(flagged == states[0])
    assert config.theorem_4(1) < 0.024 and 0.4 < np.mean(errors) < 0.6
    assert np.mean(errors) <= config.expected_errors(vc_dimension=1)


@pytest.mark.parametrize("given", ["", "010", "01x1", [0, 2], "01" * 8192])
def test_refuses_what_is_no_configuration(given):
    with pytest.raises(InputError, match="configuration"):
        Configuration(given)


def test_exact_bounds_have_a_limit():
    with pytest.raises(InputError, match="up to 64"):
        Configuration("01" * 64).exact_bounds()
