"""Adding items to a tree, which stays as it is on its own items."""

from functools import partial

import numpy as np

from oddleaf.core.fitted import Ensemble, FittedTree
from oddleaf.core.forest import Forest
from oddleaf.core.names import Names, note_lookalikes
from oddleaf.core.sampling import Seed, generator
from oddleaf.core.scoring import rows_in
from oddleaf.core.topology.assemble import assemble
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets, concatenate, file_of, replace, require_triplets
from oddleaf.errors import InputError, count, note, some
from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.jit import kernel
from oddleaf.kernels.unionfind import components
from oddleaf.learn.data.payoffs import evidence_of, incidence_of
from oddleaf.learn.search.anneal import log_odds, noise_of
from oddleaf.learn.search.regraft import CLIMBING_BETA, chain_from, move, tree_from
from oddleaf.parallel.workers import Meter, Progress, Workers
from oddleaf.simulate.trees import random_tree

_SWEEPS = 24
_ENDLESS = 2**62


def add_items(
    tree: Tree, answers: Triplets, seed: Seed = 0, *, progress: Progress | None = None
) -> FittedTree:
    """The tree with the answers' new items placed in it, after its own `names`.

    It gives the same answer as before to every question about its own items, so rows with no new
    item are passed over. Lengths and supports are dropped. Of a posterior or a forest, only the
    summary tree is extended.

    >>> tree = Tree([3, 3, 4, 4, -1], ["cat", "dog", "oak"])
    >>> add_items(tree, Triplets([["elm", "oak", "cat"], ["elm", "oak", "dog"]])).to_newick()
    '((cat,dog),(oak,elm));'
    """
    require_triplets(answers)
    if not isinstance(tree, Tree):
        raise InputError("expected one tree; read_trees gives a list, so pick from it")
    answers = answers[answers._weights > 0]
    asked = answers.names.array[np.unique(answers._rows)]
    new = [name for name in asked if name not in tree.names.position]
    if not new:
        raise InputError("the answers have no item that the tree lacks", file_of(answers))
    if isinstance(tree, Ensemble):
        note(f"only the {tree.method}'s summary tree is extended; fit again for the whole model")
    names = Names((*tree.names, *new))
    note_lookalikes(names, file_of(answers))
    rows = rows_in(names, answers)
    useful = replace(answers, names=names, rows=rows)[(rows >= tree.n_leaves).any(axis=1)]
    _require_links(useful, tree.n_leaves)
    [grown] = Workers(1, progress).run([partial(_place, tree, useful, generator(seed))])
    result = FittedTree(grown, "add", tree._noise)
    earlier = tree._answers if isinstance(tree, FittedTree) else None
    if earlier is not None and earlier.kind == answers.kind:
        result._answers = concatenate([earlier, answers])
    if isinstance(tree, Forest):  # its own noise is that of the sum of trees
        result._noise = noise_of(grown, result._answers or answers)
    return result


def _require_links(answers: Triplets, n_old: int) -> None:
    rows = answers._rows
    group = components(len(answers.names), np.concatenate([rows[:, :2], rows[:, 1:]]))
    adrift = answers.names.array[n_old:][~np.isin(group[n_old:], group[:n_old])]
    if len(adrift):
        cause = f"no answer links {count(len(adrift), 'item')} to the tree's own: {some(adrift)}"
        raise InputError(f"{cause}; check the names, or ask about both together", file_of(answers))


def _place(tree: Tree, answers: Triplets, rng: np.random.Generator, meter: Meter) -> Tree:
    """Place each new item by its rows with two placed ones; then anneal all that is new."""
    names, evidence = answers.names, evidence_of(answers, answers.kind)
    evidence = evidence._replace(fans=evidence.fans or not tree.is_binary)
    chain = chain_from(_beside(tree, names, rng), rng, fans=evidence.fans)
    placed = np.arange(len(names)) < tree.n_leaves
    while (usable := placed[evidence.rows].sum(axis=1) == 2).any():
        items = np.unique(evidence.rows[usable][~placed[evidence.rows[usable]]])
        known = evidence._replace(rows=evidence.rows[usable], payoffs=evidence.payoffs[usable])
        move(chain, incidence_of(known), items, CLIMBING_BETA, rng, _ENDLESS, meter.check)
        placed[items] = True
    incidence, wrong = incidence_of(evidence), 1 if answers.kind == "anchor" else 2
    for sweep in range(_SWEEPS):
        meter.done = sweep / _SWEEPS
        noise = max(noise_of(tree_from(chain, names), answers), 0.01)
        beta = log_odds(noise, len(answers), wrong) * (0.5 + sweep / _SWEEPS)
        beta = CLIMBING_BETA if sweep >= _SWEEPS - 3 else beta
        clades = _wholly_new(chain.tree.parent, tree.n_leaves, len(names))
        move(chain, incidence, clades, beta, rng, _ENDLESS, meter.check)
        leaves = rng.permutation(np.arange(tree.n_leaves, len(names), dtype=np.int32))
        move(chain, incidence, leaves, beta, rng, _ENDLESS, meter.check)
    return tree_from(chain, names)


def _beside(tree: Tree, names: Names, rng: np.random.Generator) -> Tree:
    """The tree, and next to it the new items in a random clade."""
    n_new, n_nodes = len(names) - tree.n_leaves, len(tree._parent)
    added = random_tree(n_new, seed=rng)._parent
    parent = np.concatenate([tree._parent, added + n_nodes, [-1]]).astype(np.int32)
    parent[[n_nodes - 1, -2]] = len(parent) - 1
    leaves = np.append(np.arange(tree.n_leaves), n_nodes + np.arange(n_new))
    return assemble(parent, names, leaves.astype(np.int32))


@kernel
def _wholly_new(parent: Ints, n_old: int, n_leaves: int) -> Ints:
    """The largest clades of new items alone. Moving one of them changes none of the others."""
    holds_old = np.zeros(len(parent), np.bool_)
    for leaf in range(n_old):
        node = leaf
        while node >= 0 and not holds_old[node]:
            holds_old[node], node = True, parent[node]
    clades, found = np.empty(len(parent), np.int32), 0
    for node in range(n_leaves, len(parent) - 1):
        if holds_old[parent[node]] and not holds_old[node]:
            clades[found], found = node, found + 1
    return clades[:found]
