"""Preparing source trees: collapsing weak branches, and rooting by outgroup."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import copy

import numpy as np
from numpy.typing import NDArray

from oddleaf.core.names import Names
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, count, note, some
from oddleaf.kernels.arrays import Flags, Floats, Ints


def collapse(tree: Tree, min_support: float) -> Tree:
    """The tree without its branches of support below `min_support`. Those with no support stay."""
    if np.isnan(min_support):
        raise InputError("the least support must be a number")
    if tree._supports is None:
        return tree
    weak = tree._supports < min_support
    return _edited(tree, tree._parent, tree._lengths, tree._supports, weak, tree._labels)


def reroot(tree: Tree, outgroup: str | Iterable[str]) -> Tree:
    """The tree rooted on the branch that parts the outgroup from the rest.

    Names that the tree lacks are ignored. If no branch parts the others from the rest, the first of
    them is the outgroup, with an `InputWarning`. Lengths and supports stay with their branches.

    >>> reroot(Tree([4, 4, 5, 5, 5, -1], "abcd"), "a").to_newick()
    '(a,(b,(c,d)));'
    """
    names = [outgroup] if isinstance(outgroup, str) else list(outgroup)
    leaves = [leaf for leaf in dict.fromkeys(tree.names.find(names).tolist()) if leaf >= 0]
    if not leaves:
        raise InputError(f"the tree has no tip of the outgroup, {some(names)}", tree._where)
    if tree.n_leaves < 3:
        return tree
    if len(leaves) == tree.n_leaves:
        note("every tip is in the outgroup, so the root stays as written", tree._where)
        return tree
    rooted = _parting(tree, leaves) if len(leaves) > 1 else root_above(tree, leaves[0])
    if rooted is None:
        note(f"the outgroup is not one group, so {tree.names[leaves[0]]!r} roots it", tree._where)
        rooted = root_above(tree, leaves[0])
    rooted._unrooted = False
    return rooted


def _parting(tree: Tree, leaves: list[int]) -> Tree | None:
    """The tree rooted between the leaves and the rest, if they are whole clades at one node."""
    inside = int(np.setdiff1d(np.arange(tree.n_leaves), leaves)[0])
    tree = root_above(tree, inside)
    size, held = tree._layout[0], tree._totals(np.isin(np.arange(tree.n_leaves), leaves))
    top = int(np.argmax(held == len(leaves)))
    children = np.flatnonzero(tree._parent == top)
    whole = children[held[children] == size[children]]
    if size[whole].sum() < len(leaves):
        return None
    if len(whole) < len(children):  # part of a polytomy, which the outgroup resolves
        parent = np.append(tree._parent, np.int32(top))
        parent[whole] = len(parent) - 1
        tree = _edited(tree, parent, _longer(tree._lengths, 0.0), _longer(tree._supports, np.nan))
        return _parting(tree, leaves)
    return root_above(tree, top)


def root_above(tree: Tree, node: int) -> Tree:
    """Put the root at the middle of the branch above a node."""
    path = [node]
    while tree._parent[path[-1]] >= 0:
        path.append(int(tree._parent[path[-1]]))
    parent = np.append(tree._parent, np.int32(-1))
    parent[path[:2]], parent[path[2:]] = len(parent) - 1, path[1:-1]
    lengths, supports = _longer(tree._lengths, np.nan), _longer(tree._supports, np.nan)
    if lengths is not None:
        lengths[node] /= 2
    for values in (lengths, supports):
        if values is not None:
            values[path[1:]] = values[path[:-1]]
    labels = None if tree._labels is None else np.append(tree._labels, [""])
    if labels is not None:
        labels[path[1:]] = ""  # these nodes now hold other tips
    return _edited(tree, parent, lengths, supports, labels=labels)


def _longer(values: Floats | None, last: float) -> Floats | None:
    return None if values is None else np.append(values, last)


def _edited(
    tree: Tree,
    parent: Ints,
    lengths: Floats | None,
    supports: Floats | None,
    weak: Flags | None = None,
    labels: NDArray[np.object_] | None = None,
) -> Tree:
    result = assemble(
        parent,
        tree.names,
        lengths=lengths,
        supports=supports,
        collapse=weak,
        weight=tree.weight,
        labels=labels,
    )
    result._where = tree._where
    # Collapsing can widen the root, which then says nothing about how the file was rooted.
    result._unrooted = looks_unrooted(tree)
    return result


def looks_unrooted(tree: Tree) -> bool:
    """Whether its file says so, or it is binary but for a root of three, as programs write them."""
    if tree._unrooted is not None:
        return tree._unrooted
    one_short = len(tree._parent) == 2 * tree.n_leaves - 2 and tree.n_leaves > 3
    return one_short and int(np.count_nonzero(tree._parent == len(tree._parent) - 1)) == 3


def renamed(tree: Tree, names: Mapping[str, str]) -> Tree:
    """The tree with a new name for each tip."""
    unnamed = [tip for tip in tree.names if tip not in names]
    if unnamed:
        raise InputError(
            f"id {some(unnamed, 1)} has no name; add it to the list of names", tree._where
        )
    result = copy(tree)
    result._names = Names.checked(names[tip] for tip in tree.names)
    return result


def reweighted(tree: Tree, weight: float) -> Tree:
    """The tree with another weight."""
    result = copy(tree)
    result._weight = weight
    return result


def note_unrooted(given: Iterable[Tree], hard: bool = False) -> None:
    """Warn of a file with a tree marked unrooted, or in which half of the trees look it."""
    by_file: dict[str | None, list[Tree]] = defaultdict(list)
    for tree in given:
        by_file[tree._where.file].append(tree)
    for trees in by_file.values():
        doubtful = [t for t in trees if t._unrooted or (not hard and looks_unrooted(t))]
        if 2 * len(doubtful) >= len(trees) or any(tree._unrooted for tree in doubtful):
            note(
                f"unrooted, it seems: {len(doubtful):,} of {count(len(trees), 'tree')}. The root "
                "decides every triplet; root them by an outgroup (--outgroup, oddleaf.reroot)",
                doubtful[0]._where,
            )
