"""A coarse tree for many items: a skeleton with few tips, and a block of items at each tip.

Random questions say nothing about the inside of a small clade, since all three items are seldom in
it. However many the items, the answers resolve only about as many clades as there are answers about
each item. So a skeleton of that size loses nothing, and it fits in the processor's cache.

A block's *reach* is its share of the items times the share under its parent. That is about the
share of an item's questions that tell the block from its neighbour. Blocks are kept at a reach
between `grain` and a fifth of it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddleaf.core.topology.assemble import assemble, resolve
from oddleaf.core.topology.topology import Topology
from oddleaf.kernels.arrays import Codes, Floats, Ints, Longs, Shorts
from oddleaf.kernels.lca import FAN

_SMALLEST = 0.2  # of the grain
_BUDS = 24  # on inner branches, at a time
_RUNGS = 16


class Skeleton(Topology):
    """A binary tree whose tips are numbered from left to right."""

    @cached_property
    def meetings(self) -> Shorts:
        """The node where any two tips meet."""
        pairs = np.indices((self.n_leaves,) * 2, np.int32).reshape(2, -1).T.copy()
        return self.meet(pairs).astype(np.uint16).reshape(self.n_leaves, -1)

    @cached_property
    def children(self) -> Longs:
        """Each node's left and right child. A tip has itself as both."""
        inner = np.lexsort((self.start[:-1], self.parent[:-1]))
        return np.append(np.arange(self.n_leaves).repeat(2), inner).reshape(-1, 2)

    @cached_property
    def siblings(self) -> Longs:
        """The sibling of each node but the root."""
        return self.children[self.parent[:-1]].sum(axis=1) - np.arange(self.n_nodes - 1)

    @cached_property
    def spans(self) -> Shorts:
        """For each node, its first tip, its right child's first tip, and the tip after its last."""
        ends = self.start, self.start[self.children[:, 1]], self.start + self.size
        return np.column_stack(ends).astype(np.uint16)

    def hung_with(
        self, place: Ints | Shorts, height: Floats | float, rng: np.random.Generator
    ) -> Topology:
        """A binary tree of items, each of which has a node as its place.

        The items at a tip form a random clade. Those at an inner node hang from the branch above
        it, in several random clades that go by `height`, from 0 to 1.
        """
        inner = np.arange(self.n_leaves, self.n_nodes)
        joints = self.n_nodes + np.arange(len(inner) * _RUNGS).reshape(-1, _RUNGS)
        above = np.column_stack([joints[:, 1:], self.parent[inner]])
        parent = np.concatenate([self.parent, above.ravel(), joints.ravel()])
        parent[inner] = joints[:, 0]
        home = np.append(np.arange(self.n_leaves).repeat(_RUNGS), joints + joints.size)
        parent = np.append(
            home[place * np.int64(_RUNGS) + np.int8(height * (_RUNGS - 0.01))], parent
        )
        parent = np.where(parent < 0, -1, parent + len(place)).astype(np.int32)
        return resolve(assemble(parent, len(place)), rng)


@dataclass(frozen=True)
class Blocks:
    """A skeleton, and each item's tip."""

    skeleton: Skeleton
    block: Shorts

    @cached_property
    def shares(self) -> Floats:
        """The share of the items under each node of the skeleton."""
        sizes = np.bincount(self.block, minlength=self.skeleton.n_leaves)
        return self.skeleton.totals(sizes) / len(self.block)

    def odd_positions(self, rows: Ints) -> Codes:
        """As for a tree; three items in one block are a fan."""
        a, b, c = self.block[rows].T
        odd = self.skeleton.meetings[[b, a, a], [c, c, b]].argmin(axis=0)
        return np.where((a == b) & (b == c), FAN, odd).astype(np.int8)

    def rearranged(self, parent: Ints | Longs, tips: Longs) -> tuple["Blocks", Ints]:
        """The same blocks on the skeleton that a parent array spans over `tips`, and each new
        tip's old number."""
        skeleton, number, old = _spanned(parent, tips)
        return Blocks(skeleton, number[self.block]), old

    def tree(self, rng: np.random.Generator) -> Topology:
        """A binary tree of the items, in which each block is a random clade."""
        return self.skeleton.hung_with(self.block, 0.0, rng)


def _spanned(parent: Ints | Longs, tips: Longs) -> tuple[Skeleton, Shorts, Ints]:
    """The skeleton over some nodes, each such node's new number, and each tip's old one."""
    nodes, old = parent.astype(np.int32), tips.astype(np.int32)
    old = old[assemble(nodes, old).leaf_at]
    number = np.zeros(len(nodes), np.uint16)
    number[old] = np.arange(len(old))
    return Skeleton(assemble(nodes, old).parent, len(old)), number, old


def blocks_of(tree: Topology, grain: float) -> Blocks:
    """Cut a binary tree into clades within the grain. The smallest join a neighbour."""
    reach = tree.size / tree.n_leaves * (tree.size[tree.parent] / tree.n_leaves) / grain
    reach[: tree.n_leaves] = reach[: tree.n_leaves].clip(max=1)
    tips = np.flatnonzero((reach <= 1) & (reach[tree.parent] > 1))
    tips = tips[np.argsort(tree.start[tips])]
    tips = tips[np.diff(reach[tips].cumsum() // _SMALLEST, prepend=-1) > 0]
    skeleton, number, _ = _spanned(tree.parent, tips)
    block = number[tips].repeat(np.diff(tree.start[tips], append=tree.n_leaves))
    return Blocks(skeleton, block[tree.start[: tree.n_leaves]])


def regrown(
    blocks: Blocks, grain: float, rng: np.random.Generator, *, buds: bool
) -> tuple[Blocks, Floats]:
    """The blocks without the empty ones, and the share of the items that each should expect.

    A block that is too small expects none, so its items will leave. `buds` are new, empty blocks.
    One stands beside each block that is too large, to halve it. Others stand on random inner
    branches, and last only if they draw more items than they expect.
    """
    filled = np.flatnonzero(blocks.shares[: blocks.skeleton.n_leaves])
    blocks = blocks.rearranged(blocks.skeleton.parent, filled)[0]
    parent, share = blocks.skeleton.parent, blocks.shares
    siblings = np.append(blocks.skeleton.siblings, len(parent) - 1)
    reach, tips = share * share[parent] / grain, np.arange(len(filled))
    expected = share * ((reach > _SMALLEST) | (2 * share >= share[parent]))
    wanted = np.zeros(len(parent))  # by a bud on the branch above each node
    if buds:
        inner = len(tips) + rng.permutation(np.flatnonzero(share[len(tips) :] ** 2 > grain))
        inner = inner[: min(_BUDS, len(inner) // 2 + 1)]
        wanted[inner] = _SMALLEST / 2 * grain / share[inner]
        large = np.flatnonzero(reach[tips] > 1)
        expected[large] /= 2
        wanted[np.where(share[large] ** 2 > grain, large, siblings[large])] = expected[large]
    below = np.flatnonzero(wanted)
    new = len(parent) + np.arange(len(below))
    parent = np.concatenate([parent, new + len(new), parent[below]])
    parent[below] = new + len(new)
    blocks, old = blocks.rearranged(parent, np.append(tips, new))
    return blocks, np.append(expected, wanted[below])[old]
