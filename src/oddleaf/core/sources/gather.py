"""Everything that a tree is learned from: answers and source trees, over one list of items."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TypeAlias

import numpy as np

from oddleaf.core.edit import reweighted
from oddleaf.core.names import Names
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.topology.induce import induce
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets, concatenate, file_of, replace
from oddleaf.errors import InputError, Location
from oddleaf.kernels.arrays import Flags, Floats, Ints, Longs

Data: TypeAlias = Triplets | Tree | Iterable[Triplets | Tree]


@dataclass(frozen=True)
class Grove:
    """Source trees side by side under one root, so that one pass serves thousands of them."""

    tree: Tree
    item: Ints
    """The item at each leaf."""
    sizes: Longs
    """Each source's number of leaves. Sources follow one another, by leaf number and by rank."""
    weights: Floats

    @property
    def lengths(self) -> Floats:
        """The length above each node, 0 where there is none."""
        given = self.tree._lengths
        return np.zeros(len(self.tree._parent)) if given is None else np.nan_to_num(given)

    @property
    def mass(self) -> Floats:
        """How many rows each source counts as: k leaves have k - 2 independent triplets."""
        return self.weights * (self.sizes - 2).clip(min=0)

    @cached_property
    def starts(self) -> Longs:
        """Each source's first leaf."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def source(self) -> Ints:
        """The source of each leaf, and of each rank."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)


def plant(trees: Sequence[Tree], names: Names, rows: Triplets | None = None) -> Grove:
    """The forest of some trees; then, as trees of three leaves, of some rows over `names`."""
    rows = Triplets([], names=names) if rows is None else rows
    sizes = np.array([tree.n_leaves for tree in trees] + [3] * len(rows), np.int64)
    nodes = np.array([len(tree._parent) for tree in trees] + [5] * len(rows), np.int64)
    of_rows = np.where(rows._fans[:, None], [4, 4, 4, 4, -1], [3, 3, 4, 4, -1]).ravel()
    parent = np.concatenate([*(tree._parent for tree in trees), of_rows])
    offset = np.repeat(np.cumsum(nodes) - nodes, nodes)
    leaves = np.flatnonzero(np.arange(len(parent)) - offset < np.repeat(sizes, nodes))
    parent = np.append(np.where(parent < 0, len(parent), parent + offset), -1)
    lengths = np.full(len(parent), np.nan)
    for source, first in zip(trees, np.cumsum(nodes) - nodes, strict=False):
        if source._lengths is not None:
            lengths[first : first + len(source._lengths)] = source._lengths
    blank = Names.blank(len(leaves))
    tree = assemble(parent.astype(np.int32), blank, leaves.astype(np.int32), lengths=lengths)
    item = np.append(names.find(name for tree in trees for name in tree.names), rows._rows)
    return Grove(tree, item, sizes, np.append([tree.weight for tree in trees], rows._weights))


@dataclass(frozen=True)
class Sources:
    """Rows and trees. A *source* is either one, numbered with the trees first."""

    rows: Triplets
    trees: tuple[Tree, ...]
    hard: bool
    """Whether a polytomy in a tree is a true fan."""

    @property
    def names(self) -> Names:
        return self.rows.names

    @cached_property
    def forest(self) -> Grove:
        """The trees, of which there must be one."""
        return plant(self.trees, self.names)

    @cached_property
    def weights(self) -> Floats:
        """Each source's weight."""
        return np.append([tree.weight for tree in self.trees], self.rows._weights)

    @cached_property
    def has_fans(self) -> bool:
        """Whether the result may need polytomies."""
        in_trees = self.hard and any(tree.weight and not tree.is_binary for tree in self.trees)
        return in_trees or bool(self.rows._weights[self.rows._fans].any())

    @property
    def files(self) -> Location:
        """The place to name in a message about all the sources."""
        files = [tree._where.file for tree in self.trees] + [file_of(self.rows).file]
        return Location(", ".join(dict.fromkeys(filter(None, files))) or None)

    def location(self, source: int) -> Location:
        """The file and line of a source."""
        if source < len(self.trees):
            return self.trees[source]._where
        return self.rows.location(source - len(self.trees))

    def mentions(self) -> Longs:
        """For each item, the number of sources that hold it."""
        items = np.append(self.forest.item, self.rows._rows) if self.trees else self.rows._rows
        return np.bincount(items.ravel(), minlength=len(self.names))

    def only(self, items: Flags | None, chosen: Flags | None) -> tuple["Sources", Longs]:
        """The chosen sources as far as they speak of the items, and their former numbers."""
        kept = np.ones(len(self.weights), bool) if chosen is None else chosen.copy()
        trees = list(self.trees)
        if items is not None:
            kept[len(trees) :] &= items[self.rows._rows].all(axis=1)
            for number in np.flatnonzero(kept[: len(trees)]):
                tree = trees[number]
                leaves = np.flatnonzero(items[self.names.find(tree.names)]).astype(np.int32)
                kept[number] = len(leaves) >= 3
                if kept[number]:
                    trees[number] = induce(tree, leaves, Names(tree.names.array[leaves]))[0]
        rest = Sources(self.rows[kept[len(trees) :]], tuple(compress(trees, kept)), self.hard)
        return rest, np.flatnonzero(kept)


def gather(data: Data, hard: bool = False, weights: Sequence[float] | None = None) -> Sources:
    """A caller's answers and trees; `weights` has a factor for each.

    Beside trees, an anchored row is read as `[anchor,near|far]`.
    """
    parts = (
        [data]
        if isinstance(data, Triplets | Tree) or not isinstance(data, Iterable)
        else list(data)
    )
    if not parts or not all(isinstance(part, Triplets | Tree) for part in parts):
        raise InputError(
            "expected answers or trees, or a list of them; make those with "
            "oddleaf.Triplets(rows), read_triplets(path) or read_trees(path)"
        )
    if weights is not None:
        parts = _weighted(parts, weights)
    trees = tuple(part for part in parts if isinstance(part, Tree))
    tables = [part for part in parts if isinstance(part, Triplets)]
    rows = concatenate(tables) if tables else Triplets([])
    if trees:
        extra = {name for tree in trees for name in tree.names}.difference(rows.names)
        rows = replace(rows, kind="odd", names=Names(rows.names + Names.in_order(extra)))
    return Sources(rows, trees, hard)


def _weighted(parts: list[Triplets | Tree], weights: Sequence[float]) -> list[Triplets | Tree]:
    if len(weights) != len(parts) or not all(0 <= weight < np.inf for weight in weights):
        raise InputError(f"weights needs {len(parts)} finite numbers, none of them negative")
    return list(map(scaled, parts, weights))


def scaled(part: Triplets | Tree, factor: float) -> Triplets | Tree:
    """A table or a tree with its weights multiplied."""
    if isinstance(part, Tree):
        return reweighted(part, part.weight * factor)
    return replace(part, weights=part._weights * factor)
