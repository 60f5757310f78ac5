"""Learning a forest. docs/methods.md describes the steps."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.optimize import minimize
from scipy.spatial.distance import squareform

from oddleaf.core.fitted import HeldOut
from oddleaf.core.forest import Forest, add_similarities, shares_of
from oddleaf.core.immutable import read_only, replace
from oddleaf.core.kinds import KINDS
from oddleaf.core.linkage import from_linkage
from oddleaf.core.questions import held_together, question_numbers, questions_and_choices
from oddleaf.core.sampling import three_different
from oddleaf.core.sources.gather import gather
from oddleaf.core.topology.topology import Topology
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets
from oddleaf.kernels.arrays import Floats, Ints, Singles
from oddleaf.kernels.heights import depths
from oddleaf.learn.consistent.required_clades import Required
from oddleaf.learn.data.folds import noise_ceiling
from oddleaf.learn.data.tally import counted
from oddleaf.learn.forest.boosting import Booster, Term, n_landmarks
from oddleaf.learn.forest.embedding import PointChain, batches_of, distances, opposite_distances
from oddleaf.learn.search.noisy_fit import Found, search
from oddleaf.parallel.blas_threads import one_blas_thread
from oddleaf.parallel.workers import Workers

_VALIDATION, _MOST_VALIDATION = 0.1, 50_000  # the share of questions, and their number
_SETTLING, _SAMPLING = 360, 480  # steps of a chain
_FEWEST_TREES, _MOST_TREES = 32, 128
_WORTH_A_TREE = 0.003  # nats an answer
_NOTHING_FOUND = 5.0  # nats over guessing; with less, the one tree is the better bet
_MANY_REPEATED, _COPIES = 20, 0.93  # questions, and how often their answers agree
_LINKAGE_UP_TO = 3000


class _Similarities(NamedTuple):
    chain: PointChain
    target: Singles
    """Mean similarities of the landmarks to all items."""
    logits: Floats
    """Mean similarities in the validation questions."""
    slips: float


class _Blend(NamedTuple):
    smooth: float
    """The factor on the sampled points' similarities."""
    tree_margin: float
    """The margin by which the one best tree backs its answers."""
    slips: float
    loss: float


def forest(triplets: Triplets, rng: np.random.Generator, workers: Workers) -> Forest:
    """Choose the blend and the number of trees on a validation share, then fit to all answers."""
    number = rng.permutation(len(triplets.names)).astype(np.int32)
    answers = _without_copies(counted(replace(triplets, rows=number[triplets.rows])))
    # One thread in linear algebra gives one result, and leaves the cores to the chains.
    with one_blas_thread():
        target, blend, n_trees, held_out = _tuned(answers, rng, workers.within(0.0, 0.65))
        [booster] = workers.within(0.65, 0.9).run([partial(_boost, target, n_trees, rng)])
    terms = booster.terms
    if blend.tree_margin:
        terms = [
            _term_of_tree(_best_tree(answers, rng, workers.within(0.9, 1)).tree, blend.tree_margin),
            *terms,
        ]
    wrong = 1 - KINDS[triplets.kind].chance()
    noise = wrong * (blend.slips if held_out.signal or not held_out.questions else 1)
    model = _assembled(terms, booster.item_weights, number, triplets, noise)
    return replace(model, held_out=held_out)


def _tuned(
    answers: Triplets, rng: np.random.Generator, workers: Workers
) -> tuple[Singles, _Blend, int, HeldOut]:
    """The similarities to boost towards, the blend, and the number of trees.

    The similarities are the mean of two chains. One of them first runs without the validation
    answers, which choose the blend and the number of trees, and then goes on with all answers.
    """
    (train, held), own = _validation_split(answers, rng), rng.spawn(3)
    one_tree = _best_tree(train, rng, workers.within(0, 0.3))
    by_tree = _logits(_term_of_tree(one_tree.tree, 1.0), held.rows)
    starts = (
        partial(_sample, None, train, held.rows, own[0]),
        partial(_sample, None, answers, held.rows[:0], own[1]),
    )
    judged, other = workers.within(0.3, 0.65).run(starts)
    blend = _blend(judged.logits, by_tree, held, judged.slips)
    if not len(held):  # on so few questions the points are unreliable, and the one tree decides
        slips = (one_tree.noise or 0.0) / (1 - KINDS[held.kind].chance())
        blend = _Blend(0.01, 10.0, float(np.clip(slips, 0.01, 0.9)), 0.0)
    held_out = _judged(
        one_tree, blend.smooth * judged.logits + blend.tree_margin * by_tree, held, blend
    )
    rest: list[Callable[[Workers], Any]] = [
        partial(_count_trees, judged.target * np.float32(blend.smooth), held, blend, own[2]),
        partial(_sample, judged.chain, answers, held.rows[:0], own[0]),
    ]
    n_trees, again = workers.within(0.65, 1.0).run(rest)
    # Slips and scale stand in for each other, so the validation's correction is carried over.
    slips = blend.slips - judged.slips + (again.slips + other.slips) / 2
    blend = blend if blend.tree_margin else blend._replace(slips=float(np.clip(slips, 1e-4, 0.9)))
    return (again.target + other.target) * np.float32(blend.smooth / 2), blend, n_trees, held_out


def _judged(one_tree: Found, logits: Floats, held: Triplets, blend: _Blend) -> HeldOut:
    """What the held-out answers say: of the blend if it beats chance there, else of the tree."""
    assert one_tree.held_out is not None
    if one_tree.held_out.signal or blend.loss > _loss(0 * logits, 0.0, held) - _NOTHING_FOUND:
        return one_tree.held_out
    right = shares_of(logits, KINDS[held.kind]).argmax(axis=1) == 2
    accuracy = float(np.average(right, weights=held.weights))
    questions = int(question_numbers(held).max()) + 1
    return HeldOut(accuracy, KINDS[held.kind].chance(), questions, True, blend.slips)


def _without_copies(answers: Triplets) -> Triplets:
    """The answers, with a weight of 1 for each question if its repeats hardly ever differ.

    Such repeats are copies, or were derived from ratings, and as evidence they would be overfitted.
    """
    repeats = noise_ceiling(answers)
    if repeats is None or repeats.questions < _MANY_REPEATED or repeats.leave_one_out < _COPIES:
        return answers
    (_, question), choice = questions_and_choices(answers)
    _, first, merged = np.unique(4 * question + choice, return_index=True, return_inverse=True)
    totals = np.bincount(question, answers.weights)[question[first]]
    return replace(answers[first], weights=np.bincount(merged, answers.weights) / totals)


def _best_tree(answers: Triplets, rng: np.random.Generator, workers: Workers) -> Found:
    return search(gather(answers), Required(None, answers.names), rng, workers)


def _validation_split(answers: Triplets, rng: np.random.Generator) -> tuple[Triplets, Triplets]:
    question = held_together(answers)
    questions = question.max() + 1
    held = rng.permutation(questions)[question] < min(
        int(_VALIDATION * questions), _MOST_VALIDATION
    )
    return answers[~held], answers[held & ~answers.fans]


def _sample(
    begun: PointChain | None,
    answers: Triplets,
    asked: Ints,
    rng: np.random.Generator,
    workers: Workers,
) -> _Similarities:
    n_items, batches = len(answers.names), batches_of(answers, rng)
    chain = begun or PointChain.start(batches, n_items, KINDS[answers.kind].anchors > 0, rng)
    target = np.zeros((n_landmarks(n_items), n_items), np.float32)
    logits, slips = np.zeros(asked.shape), []
    for points in chain.samples(batches, 0 if begun else _SETTLING, _SAMPLING, rng, workers):
        target -= distances(points[: len(target)], points)
        logits -= opposite_distances(points, asked)
        slips.append(chain.slips)
    return _Similarities(
        chain, target / np.float32(len(slips)), logits / len(slips), float(np.mean(slips))
    )


def _term_of_tree(tree: Topology, margin: float) -> Term:
    """A tree in which every clade has one weight, such that its answers win by a mean margin."""
    term = Term(tree, depths(tree.parent).astype(np.float32))
    logits = _logits(term, three_different(tree.n_leaves, 2000, np.random.default_rng(0)))
    return Term(tree, term.level * np.float32(margin / max(1.0, np.ptp(logits, axis=1).mean())))


def _logits(term: Term, rows: Ints) -> Floats:
    logits = np.zeros(rows.shape)
    add_similarities(term.tree.temporary_index(), term.level, read_only(rows), logits)
    return logits


def _loss(logits: Floats, slips: float, held: Triplets) -> float:
    """The negative log likelihood of all validation answers."""
    kind = KINDS[held.kind]
    right = (1 - slips) * shares_of(logits, kind)[:, 2] + slips * kind.chance()
    return float(-held.weights @ np.log(right))


def _blend(smooth: Floats, by_tree: Floats, held: Triplets, slips: float) -> _Blend:
    """Fit the factors to the validation answers. Few of those leave the points' own scale."""

    def cost(x: Floats) -> float:
        prior = (x[0] / 0.3) ** 2 + (x[1] / 20) ** 2 + ((x[2] - slips) / 0.05) ** 2
        return _loss(np.exp(x[0]) * smooth + x[1] * by_tree, x[2], held) + prior / 2

    found = []
    for most in (0.0, 100.0):
        bounds = (-5, 2), (0, most), (1e-4, 0.9)
        fitted = minimize(cost, [0, most / 100, max(slips, 0.01)], method="L-BFGS-B", bounds=bounds)
        found.append(_Blend(float(np.exp(fitted.x[0])), *map(float, (*fitted.x[1:], fitted.fun))))
    smooth_only, both = found
    worth_it = smooth_only.loss - both.loss > max(2, _WORTH_A_TREE * held.weights.sum())
    if smooth_only.loss > _loss(0 * smooth, 0.0, held) - _NOTHING_FOUND:
        return both._replace(tree_margin=max(both.tree_margin, 0.2))
    return both if worth_it else smooth_only


def _count_trees(
    target: Singles, held: Triplets, blend: _Blend, rng: np.random.Generator, workers: Workers
) -> int:
    """Boost until the validation loss has not fallen for the last third of the trees."""
    booster, logits = Booster(target, rng), np.zeros(held.rows.shape)
    least, least_at = np.inf, 0
    for number in range(1, _MOST_TREES + 1):
        workers.check()
        workers.report(number / _MOST_TREES)
        logits += _logits(booster.add_tree(), held.rows)
        loss = _loss(logits - booster.item_weights[held.rows], blend.slips, held)
        if loss < least:
            least, least_at = loss, number
        if number >= max(_FEWEST_TREES, 1.5 * least_at):
            break
    return number


def _boost(target: Singles, n_trees: int, rng: np.random.Generator, workers: Workers) -> Booster:
    booster = Booster(target, rng)
    for number in range(n_trees):
        workers.check()
        workers.report(0.7 * number / n_trees)
        booster.add_tree()
    booster.refit(workers.check)
    return booster


def _assembled(
    terms: list[Term], item_weights: Singles, number: Ints, triplets: Triplets, noise: float
) -> Forest:
    """The forest over the items in their own order."""
    n_items = len(number)
    trees = [
        Tree(np.append(tree.parent[number], tree.parent[n_items:]), triplets.names)
        for tree, _ in terms
    ]
    model = Forest(trees[0], noise, trees, [term.level for term in terms], item_weights[number])
    if n_items > _LINKAGE_UP_TO:
        return model
    matrix = model.similarity()
    merges = linkage(squareform(matrix.max() - matrix, checks=False), "average")
    summary = from_linkage(merges, triplets.names)
    return Forest(summary, noise, trees, model.levels, model.item_weights)
