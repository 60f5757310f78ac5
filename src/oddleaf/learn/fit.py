"""One entry point for every way of learning a tree."""

from functools import partial

import numpy as np

from oddleaf.core.seeds import Seed, generator
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets, file_of
from oddleaf.errors import Conflict, InputError, require_choice
from oddleaf.learn.build import build, require_items
from oddleaf.learn.mincut import mincut
from oddleaf.learn.search import refine, search
from oddleaf.learn.workers import Progress, Workers

METHODS = ("auto", "build", "mincut", "search")


class FittedTree(Tree):
    """A tree, with how it was learned."""

    def __init__(self, tree: Tree, method: str, noise: float | None = None) -> None:
        vars(self).update(vars(tree))
        self._method, self._noise = method, noise

    @property
    def method(self) -> str:
        """The method that ran; "auto" gives "build" or "search"."""
        return self._method

    @property
    def noise(self) -> float | None:
        """The estimated share of answers that depart from the tree; None from "mincut"."""
        return self._noise


def fit(
    triplets: Triplets,
    seed: Seed = 0,
    *,
    method: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> FittedTree:
    """Learn a tree that predicts new answers.

    Args:
        method: "auto" gives a resolved tree that agrees with every row if there is one, and
            otherwise runs "search", which allows for wrong answers. "build" is `oddleaf.build`,
            and "mincut" the paper's baseline.
        threads: by default one for each core. The result does not depend on it.
        progress: called now and then with the share of the work that is done.

    >>> fit(Triplets([["cat", "dog", "oak"]] * 9 + [["cat", "oak", "dog"]])).to_newick()
    '((cat,dog),oak);'
    """
    require_choice("method", method, METHODS)
    require_items(triplets)
    if not triplets._weights.any():
        raise InputError("there are no answers to learn from", file_of(triplets))
    rng, workers = generator(seed), Workers(threads, progress)
    if method == "build":
        return FittedTree(build(triplets), method, 0.0)
    if method == "mincut":
        return FittedTree(workers.run([partial(mincut, triplets, rng)])[0], method)
    exact = _exact(triplets, rng, workers) if method == "auto" else None
    if exact is not None:
        return FittedTree(exact, "build", 0.0)
    tree, noise = search(triplets, rng, workers)
    return FittedTree(tree, "search", noise)


def _exact(triplets: Triplets, rng: np.random.Generator, workers: Workers) -> Tree | None:
    try:
        tree = build(triplets)
    except Conflict:
        return None
    return tree if triplets._fans.any() else refine(tree, triplets, rng, workers)
