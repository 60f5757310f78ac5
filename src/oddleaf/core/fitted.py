"""Learned models. Each is a tree; those that hold several answer by all of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from oddleaf.core import scoring, votes
from oddleaf.core.edit import renamed
from oddleaf.core.names import Names
from oddleaf.core.scoring import Score
from oddleaf.core.topology.clade_frequency import clade_frequencies, transfer_supports
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets, replace
from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.kernels.lca import LcaIndex

SUPPORT_KINDS = {
    "sources": "the share of the source trees' weight that is for the clade",
    "posterior": "the posterior probability of the clade",
    "bootstrap": "the share of bootstrap refits, on resampled answers or source trees, that "
    " show the clade",
    "participant bootstrap": "the share of bootstrap refits, on resampled participants, that "
    "show the clade",
}
Model = TypeVar("Model", bound="FittedTree")

_CACHED_LEAVES = 2_000_000  # over all trees; an index takes up to 80 bytes a leaf


class FittedTree(Tree):
    """A tree, with how it was learned. `predict_proba` uses its noise by default."""

    _support_kind: str | None = None
    _transfer: Floats | None = None
    _answers: Triplets | None = None
    """What it was learned from, for the report."""

    def __init__(self, tree: Tree, method: str, noise: float | None = None) -> None:
        vars(self).update(vars(tree))
        self._method, self._noise = method, noise

    @property
    def method(self) -> str:
        """The method that ran; "auto" gives "build" or "search"."""
        return self._method

    @property
    def noise(self) -> float | None:
        """The estimated share of answers that depart from the model, if the method gives one.

        It is too low where items have few answers each; held-out accuracy is the honest figure.
        """
        return self._noise

    @property
    def support_kind(self) -> str | None:
        """What `supports` are: "sources", "posterior", "bootstrap" or "participant bootstrap"."""
        return self._support_kind

    @property
    def transfer_supports(self) -> Floats | None:
        """Posterior or bootstrap support that forgives a few misplaced items; up to 5,000 items.

        A tree gives a clade of k of the n items 1 - d / min(k - 1, n - k), if d items must be added
        or dropped to make it one of that tree's clades. One stray item can take a large clade's
        plain support to 0.
        """
        return None if self._transfer is None else self._transfer.copy()


class Ensemble(FittedTree):
    """A model of many trees. As a `Tree`, it is the one that sums them up."""

    def __init__(self, summary: Tree, method: str, noise: float, trees: Sequence[Tree]) -> None:
        super().__init__(summary, method, noise)
        self._trees = tuple(trees)

    @property
    def trees(self) -> tuple[Tree, ...]:
        """All its trees, over the same `names`."""
        return self._trees

    @property
    def tree(self) -> Tree:
        """The summary alone, which answers as one tree does."""
        return Tree(self._parent, self._names, lengths=self._lengths, supports=self._supports)

    def _indexes(self) -> Iterator[LcaIndex]:
        keep = len(self._trees) * self.n_leaves <= _CACHED_LEAVES
        return (t._index if keep else t._passing_index() for t in self._trees)

    def _choose(self, rows: Ints, kind: str, fans: bool) -> Ints:
        return votes.choose(self._votes(rows, kind), rows, self._layout[1], kind, fans)

    def _chances(self, rows: Ints, kind: str, noise: float) -> Floats:
        return np.einsum("ij,jk->ik", self._votes(rows, kind), scoring.by_position(kind, noise))

    def _score(self, triplets: Triplets) -> Score:
        scoring.require_weight(triplets)
        earned, tied = (np.average(v, weights=triplets._weights) for v in self._earned(triplets))
        chance = 1 / 4 if triplets._fans.any() else scoring.CHANCE[triplets.kind]
        return Score(float(earned), float(tied), len(triplets), chance)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self._trees):,} trees, {self.n_leaves:,} items>"


def with_names(model: Tree, names: Mapping[str, str]) -> Tree:
    """The model with a new name for each item."""
    result = renamed(model, names)
    if isinstance(result, Ensemble):
        result._trees = tuple(renamed(tree, names) for tree in result._trees)
    if isinstance(result, FittedTree) and result._answers is not None:
        own = Names.checked(names[name] for name in result._answers.names)
        result._answers = replace(result._answers, names=own)
    return result


def with_supports(model: Model, kind: str, trees: Sequence[Tree]) -> Model:
    """Give a new model the supports that its clades have among some trees."""
    supports = clade_frequencies(model, trees).round(4)
    model._supports = None if np.isnan(supports).all() else supports
    model._support_kind, model._transfer = kind, transfer_supports(model, trees)
    return model
