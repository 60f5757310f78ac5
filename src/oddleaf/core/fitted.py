"""Learned models. Each is a tree; those that hold several answer by all of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from oddleaf.core.immutable import recast, replace
from oddleaf.core.topology.clade_frequency import clade_frequencies, transfer_supports
from oddleaf.core.topology.topology import Topology
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets
from oddleaf.errors import InputError, argument
from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.kernels.lca import LcaIndex

SUPPORT_KINDS = {
    "sources": "the share of the source trees' weight that is for the clade",
    "posterior": "the posterior probability of the clade",
    "bootstrap": "the share of bootstrap refits, on resampled answers or source trees, that "
    "show the clade",
    "participant bootstrap": "the share of bootstrap refits, on resampled participants, that "
    "show the clade",
}
Model = TypeVar("Model", bound="FittedTree")

_CACHED_LEAVES = 2_000_000  # over all the trees of a model


@dataclass(frozen=True, eq=False, init=False, repr=False)
class FittedTree(Tree):
    """A tree, with a record of how it was learned. `predict_proba` uses its noise by default.

    Attributes:
        method: the method that ran; "auto" gives "build" or "search".
        noise: the estimated share of answers that depart from the model, if the method gives one.
        support_kind: what `supports` are: "sources", "posterior", "bootstrap" or "participant
            bootstrap".
        transfer_supports: for up to 5,000 items, supports that forgive a few misplaced items. One
            stray item can take a large clade's plain support to 0. Here a sampled tree gives a
            clade of k of the n items the value 1 - d / min(k - 1, n - k), where d is the number of
            items to add or drop to make it one of that tree's clades.
    """

    method: str = ""
    noise: float | None = None
    support_kind: str | None = None
    transfer_supports: Floats | None = None
    learned_from: Triplets | None = None
    """The answers behind the fit, with rows that index the leaves; `answers_of` gives them."""

    _BRANCH_VALUES: ClassVar = ("lengths", "supports", "transfer_supports")
    _STORED_AS: ClassVar[str] = "tree"
    """The model file's name for the class."""

    def __init__(self, tree: Tree, method: str, noise: float | None = None) -> None:
        self.__setstate__(vars(recast(tree, Tree)) | {"method": method, "noise": noise})

    def _stored(self) -> dict[str, Any]:
        """What the model file holds for this class alone: numbers for its header, and arrays."""
        return {}

    @classmethod
    def _restored(cls, tree: "FittedTree", stored: Mapping[str, Any]) -> "FittedTree":
        """The model of that summary tree, and of what `_stored` gave. A file may be damaged, so
        this checks what it reads."""
        return tree

    def _about_support(self) -> str:
        """What its supports are, in a sentence or two."""
        if self.supports is None:
            how = f"{argument('method', 'posterior')}, or {argument('bootstrap', 100)}"
            return f"This tree has no support values; fit with {how}."
        if self.support_kind is None:
            return "Support is as the tree's file gives it."
        return f"Support is {SUPPORT_KINDS[self.support_kind]}."

    def _summary_values(self) -> dict[str, Any]:
        """What this class adds to a summary in JSON."""
        return {}

    def _summary_lines(self) -> dict[str, str]:
        """What this class adds to a summary in text, by label."""
        if self.noise is None:
            return {}
        return {"estimated noise": f"{self.noise:.1%} of answers depart from the tree"}


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Ensemble(FittedTree):
    """A model of many trees. As a `Tree`, it is the one that sums them up."""

    members: tuple[Topology, ...] = ()
    """The shapes of its trees."""

    @property
    def trees(self) -> tuple[Tree, ...]:
        """All its trees, over the same `names`."""
        return tuple(Tree(member, self.names) for member in self.members)

    @property
    def tree(self) -> FittedTree:
        """The summary alone, which answers as one tree does."""
        return recast(self, FittedTree)

    def _indexes(self) -> Iterator[LcaIndex]:
        keep = len(self.members) * self.n_leaves <= _CACHED_LEAVES
        return (tree.index if keep else tree.temporary_index() for tree in self.members)

    def _stored(self) -> dict[str, Any]:
        return {"trees": np.concatenate([member.parent for member in self.members])}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.members):,} trees, {self.n_leaves:,} items>"


def as_fitted(tree: Tree) -> FittedTree:
    """A model as it is, and any other tree as one whose method is unknown."""
    return tree if isinstance(tree, FittedTree) else FittedTree(tree, "")


def answers_of(model: FittedTree) -> Triplets | None:
    """The answers that a model was learned from, under its present names; None if it has none."""
    return None if model.learned_from is None else replace(model.learned_from, names=model.names)


def with_supports(model: Model, kind: str, trees: Sequence[Topology]) -> Model:
    """The model with the supports that its clades have among some trees."""
    supports = clade_frequencies(model.topology, trees).round(4)
    return replace(
        model,
        supports=None if np.isnan(supports).all() else supports,
        support_kind=kind,
        transfer_supports=transfer_supports(model.topology, trees),
    )


def stored_trees(parents: Ints | None, n_leaves: int) -> tuple[Topology, ...]:
    """The trees whose parent arrays a model file holds one after another."""
    if parents is None or not len(parents) or parents[-1] != -1:
        raise InputError("its trees are missing")
    if np.count_nonzero(parents < 0) * n_leaves > len(parents):
        raise InputError("its trees lack leaves")
    trees = tuple(map(Topology.checked, np.split(parents, np.flatnonzero(parents < 0)[:-1] + 1)))
    if any(tree.n_leaves != n_leaves for tree in trees):
        raise InputError("its trees have other leaves than its summary")
    return trees


def stored_numbers(values: NDArray[Any] | None, length: int) -> NDArray[Any]:
    """An array from a model file that must hold so many finite numbers."""
    if values is None or len(values) != length or not np.isfinite(values).all():
        raise InputError("weights are missing, or are not numbers")
    return values
