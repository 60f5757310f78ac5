import math
from itertools import combinations, product

import numpy as np
import pytest

from oddleaf import InputError, InputWarning, Tree
from oddleaf.audit import Configuration, Rules, audit_split, make_folds, select
from oddleaf.audit.tips.working_tree import floor_of
from oddleaf.simulate import binary_genomes, evolve, random_tree
from tests.reference.trees import parse


def alternating(tree):
    return tree.topology.start[: tree.n_leaves] % 2 == 1


def test_the_terms_add_up():
    tree, rng = random_tree(2000), np.random.default_rng(0)
    is_test, wrong = rng.random(2000) < 0.3, rng.random(2000) < 0.05
    outcomes = {"labels": [0] * 2000, "predictions": wrong}
    found = audit_split(tree, tree.names, is_test, **outcomes, hypotheses=50, confidence=0.99)
    terms = found.folds[0].certificate
    turn = [1, 2, 3, 4, 6, 8].index(terms.matchings) + 1
    cost = terms.matchings * math.log(50 * 10 * turn * (turn + 1) / 0.01)
    margin = (cost + terms.paired_train_errors * math.log(1 / (1 - terms.s))) / math.log(
        1 + terms.s
    )
    assert found.max_test_errors == math.floor(terms.unmatched + margin) < is_test.sum() / 2
    assert (found.errors.test, found.errors.train) == (wrong[is_test].sum(), wrong[~is_test].sum())


@pytest.mark.parametrize("shape", ["yule", "ladder"])
def test_it_covers_a_learner_that_picks_its_rule_from_the_data(shape):
    """A second learner even sees the test labels, and picks the most misleading rule."""
    tree, rng = random_tree(400, shape, polytomies=0.1), np.random.default_rng(0)
    is_test = rng.random(400) < 0.3
    failures, under_half = 0, 0
    for seed in range(100):
        genomes = binary_genomes(tree, 12, rule_size=2, rate=0.7, noise=0.02, seed=seed)
        pairs = combinations(genomes.features.T, 2)
        rules = np.array([(a ^ x) | (b ^ y) for a, b in pairs for x in (0, 1) for y in (0, 1)])
        wrong = rules != genomes.labels
        train, test = wrong[:, ~is_test].mean(axis=1), wrong[:, is_test].mean(axis=1)
        for rule in (train.argmin(), (test - 2 * train).argmax()):
            outcomes = {"labels": genomes.labels, "predictions": rules[rule]}
            found = audit_split(
                tree,
                tree.names,
                is_test,
                **outcomes,
                hypotheses=Rules(2, 12, "and-or"),
                confidence=0.9,
            )
            failures += found.errors.test > found.max_test_errors
            under_half += 2 * found.max_test_errors < found.test_tips
    assert failures <= 10 and under_half >= 90


def test_a_learned_rule_is_not_one_hypothesis():
    """Among many features, one is 0 on all train tips and 1 on many test tips."""
    tree = random_tree(24, "balanced")
    is_test = alternating(tree)
    genomes = evolve(tree, [1, 0], [[0.6, 0.4], [1, 0]], 200_000)
    fitting = genomes[~genomes[:, ~is_test].any(axis=1)]
    outcomes = {"labels": [0] * 24, "predictions": fitting[fitting.sum(axis=1).argmax()]}
    one, all_ = (
        audit_split(tree, tree.names, is_test, **outcomes, hypotheses=n, confidence=0.5)
        for n in (1, len(genomes))
    )
    assert one.max_test_errors < one.errors.test <= all_.max_test_errors
    assert "doubt the assumptions" in str(one)


def test_a_polytomy_may_hide_two_clades():
    train, test = (",".join(f"{side}{i}" for i in range(50)) for side in "ab")
    star, hidden = parse(f"({train},{test});"), parse(f"(({train}),({test}));")
    zeros = parse(f"((({train}):0,({test}):0):1,x:1);")
    is_test = np.arange(100) >= 50
    for tree in (star, zeros):
        found = audit_split(tree, star.names, is_test, hypotheses=1)
        assert (found.matched, found.max_test_errors, found.claim) == (1, 50, "unresolved")
    as_true = audit_split(star, star.names, is_test, hypotheses=1, fans=True)
    assert as_true.matched == 50 and as_true.max_test_errors < 10
    wrong = evolve(hidden, [1, 0], [np.full((2, 2), 0.5), np.eye(2)], 4000)
    assert (wrong == is_test).all(axis=1).mean() == pytest.approx(1 / 4, abs=0.02)


def test_branches_of_length_zero_resolve_nothing():
    text = "((a:1,b:1):{0},(c:1,d:1):{0},(e:1,f:1):{0},(g:1,h:1):{0});"
    cases = [(0, 0, 1), (-0.1, 0, 1), (1e-6, 0, 4), (1e-6, 1e-6, 1)]
    for length, least, matched in cases:
        tree = parse(text.format(length))
        assert audit_split(tree, tree.names, alternating(tree), min_length=least).matched == matched


def test_dropping_tips_does_not_lengthen_an_arbitrary_branch():
    text = "0:1"
    for tip in range(1, 40):
        text = f"({text},{tip}:1):1e-6"
    tree = parse(text + ";")
    ids, is_test = tree.names[::2], [False, True] * 10
    assert audit_split(tree, ids, is_test, min_length=1e-6).matched == 1
    found = audit_split(tree, ids, is_test)
    assert found.matched == 1 and "length 1e-06 or less" in found.departures[0]


def with_lengths(tree, tips, inner):
    lengths = np.append(np.resize(tips, tree.n_leaves), np.resize(inner, tree.n_leaves - 1))
    return Tree(tree.parent, tree.names, lengths=lengths)


@pytest.mark.parametrize(
    ("tips", "inner"),
    [
        (0.01, 1e-6),
        (1e-6, 1e-6),
        (1e-6, 1.00000050002909e-06),
        (0.01, [1e-6, 1.3e-6, 2e-6, 2.9e-6]),
        (0.01, [1e-9, *[1e-6] * 30]),
        (0.001, 0.00055),
        (60, 0.05),
    ],
)
def test_a_star_that_is_resolved_at_a_floor_has_no_guarantee(tips, inner):
    tree = with_lengths(Configuration("01" * 64).tree, tips, inner)
    found = audit_split(tree, tree.names, alternating(tree), hypotheses=1)
    assert (found.claim, found.max_test_errors, found.useful) == ("unresolved", 64, False)
    kept = audit_split(tree, tree.names, alternating(tree), hypotheses=1, min_length=0)
    assert kept.max_test_errors == 8
    chosen = [select(tree, [], 5, matchings=1, min_length=least) for least in (None, 1, 0)]
    assert chosen[0] == chosen[1] != chosen[2]
    folds = [make_folds(tree, "same-population", min_length=x).tolist() for x in (None, 1, 0)]
    assert folds[0] == folds[1] != folds[2]


def test_real_short_branches_are_no_floor():
    tree, rng = random_tree(2000), np.random.default_rng(0)
    for lengths in (
        [1.0],
        rng.exponential(1e-6, 2000),
        rng.lognormal(-8, 2, 2000),
        rng.geometric(0.7, 2000) * 2.3e-7,
        rng.geometric(0.03, 2000),
    ):
        assert np.mean(lengths <= np.array(floor_of(with_lengths(tree, lengths, lengths)))) < 0.005
    few = np.append(rng.uniform(1e-3, 1e-2, 1990), [4e-7] * 9)
    assert floor_of(with_lengths(tree, 0.01, few)) == 4e-7


def test_useful_means_better_than_the_commonest_class():
    tree = random_tree(2000)
    is_test, labels = alternating(tree), np.where(np.arange(2000) % 5, "S", "R")

    def audited(labels, predictions):
        given = {"labels": labels, "predictions": predictions, "hypotheses": 1}
        return audit_split(tree, tree.names, is_test, **given)

    lazy, exact = audited(labels, ["S"] * 2000), audited(labels, labels)
    assert (labels[is_test] == "R").sum() == lazy.baseline_errors < lazy.max_test_errors < 500
    assert not lazy.useful and "No useful guarantee" in str(lazy) and exact.useful
    unlabelled = audited(np.where(is_test, None, labels), ["S"] * 2000)
    assert unlabelled.baseline_errors == (labels[~is_test] == "R").sum() and not unlabelled.useful
    assert "commonest class" in audited(["S"] * 2000, ["S"] * 2000).no_guarantee


def test_rules_predict_two_classes():
    tree, outcomes = parse("(a,b,c);"), {"labels": list("SIR"), "predictions": list("SIR")}
    with pytest.raises(InputError, match="two classes"):
        audit_split(tree, tree.names, [False, True, True], **outcomes, hypotheses=Rules(1, 1))


def test_no_class_gives_no_certificate():
    tree = random_tree(200)
    found = audit_split(tree, tree.names, alternating(tree))
    assert (found.max_test_errors, found.useful, found.hypotheses) == (None, False, None)
    assert "No guarantee: the hypothesis class is not stated" in str(found)
    stated = audit_split(tree, tree.names, alternating(tree), hypotheses=1000)
    assert (
        found.for_scale[1000] == stated.max_test_errors == math.floor(math.log2(1000 * 20 / 0.05))
    )
    assert stated.if_perfect_fit


def test_a_vc_dimension_counts_only_what_is_proved():
    complete, ladder = Configuration("01" * 512).tree, random_tree(1024, "ladder")
    across = np.arange(1024) // 2 % 2 == 1  # pairs that are no cherries need a second matching
    found = audit_split(complete, complete.names, alternating(complete), vc_dimension=2)
    assert found.max_test_errors == math.floor(math.log2(1025**2 * 20 / 0.05))
    assert audit_split(complete, complete.names, across, vc_dimension=2).useful
    is_test = np.argsort(np.argsort(ladder.parent[:1024], kind="stable")) % 2 == 1
    found = audit_split(ladder, ladder.names, is_test, vc_dimension=2)
    assert (found.matched, found.max_test_errors) == (512, 512) and "cherries" in found.no_guarantee
    uneven = parse(complete.to_newick().replace("(0,", "(0:1,"))
    found = audit_split(uneven, uneven.names, alternating(uneven), vc_dimension=2)
    assert "cherries" in " ".join(found.assumptions)


def test_an_unknown_root_costs_a_cherry():
    text = random_tree(600, seed=1).to_newick()
    rooted, unrooted = (parse(mark + text) for mark in ("[&R]", "[&U]"))
    folds = make_folds(rooted, "same-population") == 0
    one, other = (audit_split(t, t.names, folds, vc_dimension=1) for t in (rooted, unrooted))
    assert other.max_test_errors > one.max_test_errors


def test_folds_share_delta_and_need_one_classifier():
    tree = random_tree(1000)
    folds, wrong = make_folds(tree, "same-population", 4), np.arange(1000) % 50 == 0
    outcomes = {"labels": [0] * 1000, "predictions": wrong}
    found = audit_split(tree, tree.names, folds, hypotheses=9)
    each = [
        audit_split(tree, tree.names, folds, test=k, hypotheses=9, confidence=1 - 0.05 / 4)
        for k in range(4)
    ]
    assert found.max_test_errors == sum(fold.max_test_errors for fold in each)
    found = audit_split(tree, tree.names, folds, **outcomes, hypotheses=9)
    assert "own classifier" in found.no_guarantee and found.errors.test == 20
    assert audit_split(tree, tree.names, folds, **outcomes, hypotheses=1).if_perfect_fit is None
    lettered = np.array(list("ABCD"))[folds]
    found = audit_split(tree, tree.names, lettered, test="A", **outcomes, hypotheses=9)
    assert "own classifier" in found.no_guarantee


def test_it_needs_no_test_label_and_distrusts_a_missing_train_label():
    tree = random_tree(400)
    is_test = alternating(tree)

    def bound(labels):
        outcomes = {"labels": labels, "predictions": ["S"] * 400}
        return audit_split(tree, tree.names, is_test, **outcomes, hypotheses=1).max_test_errors

    assert bound(np.where(is_test, None, "S")) == bound(["S"] * 400) == 8
    doubtful = ~is_test & (np.arange(400) < 20)
    with pytest.warns(InputWarning, match="counted as misclassified"):
        assert bound(np.where(doubtful, "NA", "S")) == bound(np.where(doubtful, "R", "S")) > 8


@pytest.mark.parametrize(("size", "features"), [(1, 1), (1, 3), (2, 3), (3, 3)])
def test_rules_are_counted_exactly(size, features):
    points = list(product((0, 1), repeat=features))
    tables, joined = set(), {(0,) * len(points), (1,) * len(points)}
    for used in (used for k in range(1, size + 1) for used in combinations(range(features), k)):
        seen = [tuple(point[i] for i in used) for point in points]
        for outputs in product((0, 1), repeat=2 ** len(used)):
            table = dict(zip(sorted(set(seen)), outputs, strict=True))
            tables.add(tuple(table[key] for key in seen))
            if 1 in (outputs.count(0), outputs.count(1)):
                joined.add(tuple(table[key] for key in seen))
    assert Rules(size, features).count == len(tables)
    assert Rules(size, features, "and-or").count == len(joined)


@pytest.mark.parametrize(
    "options",
    [
        {"hypotheses": 0},
        {"hypotheses": math.nan},
        {"hypotheses": 5, "vc_dimension": 2},
        {"vc_dimension": -1},
        {"confidence": 95},
        {"confidence": 0.05},
        {"confidence": 1},
        {"dates": [2000, 2001, 2002], "fans": True},
        {"labels": ["a", "b", "c"], "vc_dimension": 1},
    ],
)
def test_refuses_terms_that_mean_nothing(options):
    with pytest.raises(InputError):
        audit_split(parse("(a,b,c);"), list("abc"), ["train", "test", "test"], **options)
