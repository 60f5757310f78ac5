"""The methods that give one tree, and the steps that they share: constraints, what the sources
leave open, and dropping the clades that they do not call for."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oddleaf.core.fitted import FittedTree
from oddleaf.core.immutable import replace
from oddleaf.core.sources.gather import Sources
from oddleaf.core.topology.assemble import resolve
from oddleaf.core.topology.topology import Topology
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError
from oddleaf.learn.build import conflict_in, try_to_build
from oddleaf.learn.consistent.required_clades import Required
from oddleaf.learn.data.checked_input import Options
from oddleaf.learn.data.trees_to_rows import as_rows
from oddleaf.learn.search.anneal import refine, search
from oddleaf.learn.search.exact import exact
from oddleaf.learn.search.mincut import mincut
from oddleaf.learn.supertree.drop_clades import essential_part, source_supports, supported_part
from oddleaf.learn.supertree.resolve_by_length import has_lengths, resolve_by_height
from oddleaf.learn.supertree.rooted import supertree
from oddleaf.parallel.workers import Workers

Rng = np.random.Generator
Found = tuple[Topology, float | None]
"""A tree, and the share of wrong answers if the method estimates it."""
Finder = Callable[[Sources, Required, Rng, Workers], Found]


def build_or_search(options: Options, sources: Sources, rng: Rng, workers: Workers) -> FittedTree:
    """A resolved tree that agrees with everything if there is one, and otherwise the search's."""
    tree = try_to_build(sources, options.constraint)
    if tree is None:
        return tolerant("search", by_search, options, sources, rng, workers)
    if not (tree.is_binary or options.supported_only):
        if has_lengths(sources) and not sources.has_fans:
            tree = resolve(resolve_by_height(tree, sources), rng)
        else:
            tree = refine(tree, sources, Required(options.constraint, sources.names), rng, workers)
    return _finished("build", (tree, None if sources.trees else 0.0), options, sources)


def build_or_refuse(options: Options, sources: Sources, *_: object) -> FittedTree:
    """Aho's tree, unresolved where the sources leave it open; `Conflict` if there is none."""
    tree, constraint = try_to_build(sources, options.constraint), options.constraint
    if tree is not None:
        return _finished("build", (tree, None if sources.trees else 0.0), options, sources)
    if constraint is None or try_to_build(sources) is None:
        raise conflict_in(sources)
    # The constraint's polytomies are unresolved, so it can join only sources that are read alike.
    if not sources.polytomies_are_fans:
        heavy = replace(constraint, weight=sources.weights.sum() * len(sources.names))
        raise conflict_in(Sources(sources.rows, (*sources.trees, heavy), False))
    raise InputError("the sources contradict the constraint; use the default method", sources.files)


def tolerant(
    method: str, find: Finder, options: Options, sources: Sources, rng: Rng, workers: Workers
) -> FittedTree:
    """The tree of a method that allows for conflicts; it is binary unless there are fans."""
    required = Required(options.constraint, sources.names)
    tree, noise = find(sources, required, rng, workers)
    tree = required.impose(tree)
    tree = tree if sources.has_fans else resolve(tree, rng)
    return _finished(method, (tree, noise), options, sources)


def by_exact(sources: Sources, required: Required, _: Rng, workers: Workers) -> Found:
    """The tree that agrees with most."""
    return workers.run([partial(exact, sources, required.evidence)])[0], None


def by_mincut(sources: Sources, _: Required, rng: Rng, workers: Workers) -> Found:
    """The paper's baseline."""
    return workers.run([partial(mincut, as_rows(sources, rng), rng)])[0], None


def by_search(sources: Sources, required: Required, rng: Rng, workers: Workers) -> Found:
    """The search for answers, or the one for source trees if there are any."""
    if not sources.trees:
        return search(sources.rows, required, rng, workers)
    tree = supertree(sources, required, rng, workers)
    if has_lengths(sources) and not sources.has_fans:
        tree = resolve_by_height(essential_part(tree, sources, required), sources)
    return tree, None


def _finished(method: str, found: Found, options: Options, sources: Sources) -> FittedTree:
    tree, noise = found
    if options.supported_only:
        tree = supported_part(tree, sources, Required(options.constraint, sources.names))
    supports = source_supports(tree, sources) if sources.trees else None
    model = FittedTree(Tree(tree, sources.names, supports=supports), method, noise)
    return replace(model, support_kind="sources" if sources.trees else None)
