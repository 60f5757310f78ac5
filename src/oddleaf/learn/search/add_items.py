"""Adding items to a tree, which stays as it is on its own items."""

from functools import partial

import numpy as np

from oddleaf.core.fitted import FittedTree, answers_of, as_fitted
from oddleaf.core.immutable import replace
from oddleaf.core.kinds import KINDS
from oddleaf.core.names import Names, note_lookalikes
from oddleaf.core.sampling import Seed, generator
from oddleaf.core.scoring import noise_of
from oddleaf.core.topology.assemble import assemble, yule_tree
from oddleaf.core.topology.topology import Topology
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import (
    Triplets,
    concatenate,
    file_of,
    over,
    require_triplets,
    with_weight,
)
from oddleaf.errors import InputError, count, note, some
from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.jit import kernel
from oddleaf.kernels.unionfind import components
from oddleaf.learn.data.payoffs import evidence_of, incidence_of
from oddleaf.learn.data.tally import tally_of
from oddleaf.learn.search.anneal import log_odds
from oddleaf.learn.search.regraft import CLIMBING_BETA, chain_from, move, tree_from
from oddleaf.parallel.workers import Progress, Workers

_SWEEPS = 24
_SAMPLES = 10  # of the model's sampled trees are extended too, for the probabilities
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
    answers = with_weight(answers)
    asked = answers.names.array[np.unique(answers.rows)]
    new = [name for name in asked if name not in tree.names.position]
    if not new:
        raise InputError("the answers have no item that the tree lacks", file_of(answers))
    model, summary = as_fitted(tree), as_fitted(tree.tree)
    if tree.tree is not tree:
        note(f"only the {model.method}'s summary tree is extended; fit again for the whole model")
    names = Names((*tree.names, *new))
    note_lookalikes(names, file_of(answers))
    answers = over(names, answers)
    useful = answers[(answers.rows >= tree.n_leaves).any(axis=1)]
    _require_links(useful, tree.n_leaves)
    shapes = [tree.topology, *summary.samples[:: 1 + len(summary.samples) // _SAMPLES]]
    seeded = zip(shapes, generator(seed).spawn(len(shapes)), strict=True)
    grown, *samples = Workers(1, progress).run([partial(_place, t, useful, r) for t, r in seeded])
    result, earlier = FittedTree(Tree(grown, names), "add", summary.noise), answers_of(model)
    result = replace(result, samples=tuple(samples), held_out=summary.held_out)
    if summary.group_of is not None:
        # A new leaf stands to the right of the old ones that it is closest to.
        old_ranks = np.where(grown.leaf_at < tree.n_leaves, np.arange(len(names)), 0)
        closest = grown.leaf_at[np.maximum.accumulate(old_ranks)][grown.start[: len(names)]]
        result = replace(result, group_of=summary.group_of[closest])
    if earlier is None or earlier.kind != answers.kind:
        return result
    return replace(result, learned_from=concatenate([earlier, answers], names))


def _require_links(answers: Triplets, n_old: int) -> None:
    rows = answers.rows
    group = components(len(answers.names), np.concatenate([rows[:, :2], rows[:, 1:]]))
    adrift = answers.names.array[n_old:][~np.isin(group[n_old:], group[:n_old])]
    if len(adrift):
        cause = f"no answer links {count(len(adrift), 'item')} to the tree's own: {some(adrift)}"
        raise InputError(f"{cause}; check the names, or ask about both together", file_of(answers))


def _place(
    tree: Topology, answers: Triplets, rng: np.random.Generator, workers: Workers
) -> Topology:
    """Place each new item by its rows with two placed ones; then anneal all that is new."""
    names, evidence = answers.names, evidence_of(tally_of(answers))
    evidence = evidence._replace(fans=evidence.fans or not tree.is_binary)
    chain = chain_from(_beside(tree, len(names) - tree.n_leaves, rng), rng, fans=evidence.fans)
    placed = np.arange(len(names)) < tree.n_leaves
    while (usable := placed[evidence.rows].sum(axis=1) == 2).any():
        items = np.unique(evidence.rows[usable][~placed[evidence.rows[usable]]])
        known = evidence._replace(rows=evidence.rows[usable], payoffs=evidence.payoffs[usable])
        move(chain, incidence_of(known), items, CLIMBING_BETA, rng, _ENDLESS, workers.check)
        placed[items] = True
    incidence, wrong = incidence_of(evidence), KINDS[answers.kind].choices() - 1
    for sweep in range(_SWEEPS):
        workers.report(sweep / _SWEEPS)
        noise = max(noise_of(tree_from(chain), answers), 0.01)
        beta = log_odds(noise, len(answers), wrong) * (0.5 + sweep / _SWEEPS)
        beta = CLIMBING_BETA if sweep >= _SWEEPS - 3 else beta
        clades = _wholly_new(chain.tree.parent, tree.n_leaves, len(names))
        move(chain, incidence, clades, beta, rng, _ENDLESS, workers.check)
        leaves = rng.permutation(np.arange(tree.n_leaves, len(names), dtype=np.int32))
        move(chain, incidence, leaves, beta, rng, _ENDLESS, workers.check)
    return tree_from(chain)


def _beside(tree: Topology, n_new: int, rng: np.random.Generator) -> Topology:
    """The tree, and next to it the new items in a random clade."""
    n_nodes, added = tree.n_nodes, yule_tree(n_new, rng).parent
    parent = np.concatenate([tree.parent, added + n_nodes, [-1]]).astype(np.int32)
    parent[[n_nodes - 1, -2]] = len(parent) - 1
    leaves = np.append(np.arange(tree.n_leaves), n_nodes + np.arange(n_new))
    return assemble(parent, leaves.astype(np.int32))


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
