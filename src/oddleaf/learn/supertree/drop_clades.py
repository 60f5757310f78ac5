"""Removing the clades of a fitted tree that its sources do not call for."""

from dataclasses import replace

import numpy as np

from oddleaf.core.compare import SHOWN, standing
from oddleaf.core.sources.gather import Grove, Sources, plant
from oddleaf.core.sources.support import Paths, Support, support, support_in
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.topology.induce import induce
from oddleaf.core.tree import Tree
from oddleaf.kernels.arrays import Flags, Ints
from oddleaf.kernels.jit import kernel
from oddleaf.learn.consistent.aho import construct
from oddleaf.learn.consistent.constraints import of_forest, with_constraint


def supported_part(tree: Tree, sources: Sources, constraint: Tree | None) -> Tree:
    """A tree of clades that are required, or have more weight for them than against.

    It is built anew from the sources' clades that win, so that an item of which they say nothing
    does not stay where the fit happened to put it.
    """
    forest = plant(sources.trees, sources.names, sources.rows)
    winning = majority_part(tree, forest, sources.hard, constraint)
    if sources.has_fans:  # a fan may be what places an item, and those would be lost below
        return winning
    induced = induce(winning, forest.item, forest.tree.names, forest.source)[0]
    lost = standing(forest.tree, induced) != SHOWN
    kept = replace(forest, tree=assemble(forest.tree._parent, forest.tree.names, collapse=lost))
    traced = of_forest(tree.n_leaves, kept, False).among(forest.weights > 0)
    parent = construct(with_constraint(traced, constraint, sources).constraints).parent
    return majority_part(assemble(parent, tree.names), forest, sources.hard, constraint)


def majority_part(tree: Tree, forest: Grove, hard: bool, constraint: Tree | None) -> Tree:
    """The tree without the clades that have no more weight for them than against."""
    found = Support(tree, forest, forest.item, hard)
    kept = _kept(tree, found.shares > 0.5 + 1e-9, [found._paths[SHOWN]], constraint)
    return assemble(tree._parent, tree.names, collapse=~kept)


def essential_part(tree: Tree, sources: Sources, constraint: Tree | None) -> Tree:
    """The tree without the clades that make no difference on the leaves of any source tree."""
    kept = _essential(tree, support_in(tree, sources), constraint)
    return assemble(tree._parent, tree.names, collapse=~kept)


def labelled(tree: Tree, sources: Sources) -> Tree:
    """The tree with each clade's share of support, but none where it makes no difference."""
    found = support_in(tree, sources)
    shares = np.where(_essential(tree, found, None), found.shares.round(3), np.nan)
    return Tree(tree._parent, tree.names, supports=shares)


def _essential(tree: Tree, found: Support, constraint: Tree | None) -> Flags:
    return _kept(tree, np.ones(len(tree._parent), bool), list(found._paths.values()), constraint)


def _kept(tree: Tree, wanted: Flags, paths: list[Paths], constraint: Tree | None) -> Flags:
    """Keep a wanted clade on each path: the least of those that a source cannot tell apart."""
    if constraint is not None:
        paths = [*paths, support(tree, constraint)._paths[SHOWN]]
        wanted[paths[-1].bottom] = True
    bottom, top, _ = map(np.concatenate, zip(*paths, strict=True))
    return _needed(tree._parent, wanted, bottom, top)


@kernel
def _needed(parent: Ints, wanted: Flags, bottom: Ints, top: Ints) -> Flags:
    """From the root down, keep a wanted node if it is the last chance for a path to keep one."""
    root = len(parent) - 1
    lowest_top = np.full(len(parent), len(parent), np.int64)
    for path in range(len(bottom)):
        lowest_top[bottom[path]] = min(lowest_top[bottom[path]], top[path])
    for node in range(root):
        if not wanted[node] and lowest_top[node] > parent[node]:
            lowest_top[parent[node]] = min(lowest_top[parent[node]], lowest_top[node])
    kept, kept_above = np.zeros(len(parent), np.bool_), np.full(len(parent), root, np.int64)
    for node in range(root - 1, -1, -1):
        kept[node] = wanted[node] and lowest_top[node] <= kept_above[parent[node]]
        kept_above[node] = node if kept[node] else kept_above[parent[node]]
    return kept
