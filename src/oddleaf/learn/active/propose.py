"""The next questions to ask: those on which trees sampled from the posterior disagree most."""

import heapq
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from oddleaf.core.names import Names
from oddleaf.core.questions import distinct_questions
from oddleaf.core.sampling import Seed, generator, three_nearby
from oddleaf.core.sources.gather import gather
from oddleaf.core.topology.topology import Topology, count_votes
from oddleaf.core.triplets import Triplets, over, require_triplets
from oddleaf.errors import InputError, require_whole
from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.learn.build import try_to_build
from oddleaf.learn.search.posterior import posterior
from oddleaf.parallel.workers import Progress, Workers

SAMPLES = 32
_CANDIDATES, _FEWEST_CANDIDATES = 20, 5000  # for each question, and in all
_CROWDING = 0.85  # what a question is still worth once an item of it has had its share of the batch


def propose(
    answers: Triplets | None,
    count: int,
    *,
    names: Iterable[str] | None = None,
    seed: Seed = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> NDArray[np.object_]:
    """A batch of informative odd-one-out questions, as rows of three names; the best come first.

    Answers to chosen questions are harder than most, so score a model on random ones.

    Args:
        answers: all answers so far, or None.
        names: all the items, if the answers do not name them all.

    >>> sorted(propose(None, 1, names=["cat", "dog", "oak"])[0])
    ['cat', 'dog', 'oak']
    """
    require_whole("the number of questions", count, 1, 10**6)
    rng = generator(seed)
    if answers is not None:
        require_triplets(answers)
    items = Names.checked(names if names is not None else answers.names if answers else ())
    if len(items) < 3:
        raise InputError(
            f"a question needs three items, and there are {len(items)}; list the items"
        )
    if answers is None or not answers.weights.any():
        return items.array[spread_evenly(len(items), count, rng)]
    answers = over(items, answers)
    workers = Workers(threads, progress)
    trees = posterior(answers, try_to_build(gather(answers)), SAMPLES, rng, workers).members
    return items.array[most_disputed(trees, count, rng)]


def spread_evenly(n_items: int, count: int, rng: np.random.Generator) -> Ints:
    """Random questions in which all items come up about equally often."""
    each = n_items // 3
    turns = [rng.permutation(n_items)[: 3 * each] for _ in range(-(-count // each))]
    return np.concatenate(turns).reshape(-1, 3)[:count].astype(np.int32)


def most_disputed(trees: Sequence[Topology], count: int, rng: np.random.Generator) -> Ints:
    """Questions from all scales of the trees, by the entropy of the trees' votes."""
    n_items = trees[0].n_leaves
    each = max(_CANDIDATES * count, _FEWEST_CANDIDATES) // len(trees) + 1
    drawn = [
        tree.leaf_at[three_nearby(np.full(each, n_items, np.int32), 0.3, rng)] for tree in trees
    ]
    rows = rng.permutation(distinct_questions(np.concatenate(drawn)).asked)
    votes = count_votes(map(Topology.temporary_index, trees), rows)
    worth = entr(votes / len(trees)).sum(axis=1, dtype=np.float64) + 0.01
    chosen = _varied(rows, worth, min(count, len(rows)), max(1.0, count / n_items))
    return np.ascontiguousarray(rng.permuted(rows[np.resize(chosen, count)], axis=1))


def _varied(rows: Ints, worth: Floats, count: int, share: float) -> list[int]:
    """Take the best question again and again; questions about the same items mostly settle the same
    doubt, so each one taken lowers the others' worth."""
    queue, items = sorted(zip((-worth).tolist(), range(len(rows)), strict=True)), rows.tolist()
    times, chosen = [0] * (int(rows.max()) + 1), list[int]()
    while len(chosen) < count:
        hoped, row = heapq.heappop(queue)
        now = -worth[row] * _CROWDING ** (sum(times[item] for item in items[row]) / share)
        if now > hoped and queue and now > queue[0][0]:
            heapq.heappush(queue, (float(now), row))
            continue
        chosen.append(row)
        for item in items[row]:
            times[item] += 1
    return chosen
