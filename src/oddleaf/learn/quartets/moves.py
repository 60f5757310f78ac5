"""Improving a tree: moving subtrees, and taking the best parts of several trees.

A tree here is binary, and rooted between item 0 and the rest.
"""

from collections import Counter, defaultdict

import numpy as np

from oddleaf.core.topology.assemble import assemble
from oddleaf.core.topology.topology import Topology
from oddleaf.kernels.arrays import Longs
from oddleaf.learn.quartets.tally import Sides, Tally
from oddleaf.parallel.workers import Workers

_FURTHEST = 30  # nodes that a subtree may pass in one move
_ROUTES = 3  # that are followed for one subtree at a time
_BEARABLE = 0.15  # a route ends when it has lost this share of the quartets that it has changed
_ROUNDING = 1e-11


def rooted_at_first(neighbours: Longs, n_leaves: int) -> Topology:
    """The tree in which each node has these neighbours, with -1 for none."""
    parent, around = [-1] * (len(neighbours) + 1), neighbours.tolist()
    pending = [around[0][0]]
    parent[pending[0]] = 0
    while pending:
        node = pending.pop()
        for other in around[node]:
            if other >= 0 and other != parent[node]:
                parent[other] = node
                pending.append(other)
    parent[0] = parent[around[0][0]] = len(neighbours)
    return assemble(np.array(parent, np.int32), n_leaves)


def _sides_around(tree: Topology) -> tuple[Longs, Longs]:
    """For each node but the root, its three neighbours, and the side that each leads to."""
    n_leaves, nodes = tree.n_leaves, np.arange(tree.n_nodes - 1)
    neighbours = np.full((len(nodes), 3), -1)
    neighbours[:, 0] = tree.parent[:-1]
    neighbours[n_leaves:, 1:] = np.argsort(tree.parent[:-1], kind="stable").reshape(-1, 2)[:-1]
    neighbours[0, 0], neighbours[-1, 0] = nodes[-1], 0
    return neighbours, np.column_stack([~nodes, neighbours[:, 1:]])


def climbed(tree: Topology, tally: Tally, workers: Workers) -> Topology:
    """The tree after interchanges, and then moves that go further, as long as any gains."""
    while True:
        better = _moved(tree, tally, 1, workers)
        if better is None:
            better = _moved(tree, tally, _FURTHEST, workers)
        if better is None:
            return tree
        tree = better


def _moved(tree: Topology, tally: Tally, furthest: int, workers: Workers) -> Topology | None:
    """The tree after the best moves that do not touch each other, so that their gains add up.

    A subtree passes one node at a time, which changes only the quartets that have one item in it
    and one on each of the node's three sides. All subtrees go their routes in step.
    """
    neighbours, side = _sides_around(tree)
    sides, n_leaves = Sides(tree, tally.item_keys), tree.n_leaves
    # A subtree is one of the three sides of its joint; its routes start along the other two.
    joint, arm, turn = np.indices((n_leaves - 2, 3, 2)).reshape(3, -1)
    joint += n_leaves
    routes = np.column_stack([joint, neighbours[joint, (arm + turn + 1) % 3]])
    gain, changed = np.zeros((2, len(arm)))
    moves: list[tuple[float, list[int], int]] = []
    for _ in range(furthest):
        subtree = 3 * routes[:, 0] + arm
        going = np.flatnonzero((routes[:, -1] >= n_leaves) & (gain >= -_BEARABLE * changed))
        going = going[np.lexsort((-gain[going], subtree[going]))]
        going = going[np.arange(len(going)) - subtree[going].searchsorted(subtree[going]) < _ROUTES]
        if not len(going):
            break
        routes, arm, node = routes[going], arm[going], routes[going, -1:]
        back = (neighbours[node[:, 0]] == routes[:, -2:-1]).argmax(axis=1)
        ways = (back[:, None] + [1, 2, 0]) % 3
        rows = np.column_stack([side[routes[:, 0], arm], side[node, ways]])
        sums = tally.of_four(sides, rows, workers)
        gain = (gain[going, None] + sums[:, :2] - sums[:, 2:]).ravel()
        changed = np.repeat(changed[going] + sums.clip(min=0).sum(axis=1), 2)
        onward = neighbours[node, ways[:, :2]].ravel()
        routes, arm = np.column_stack([routes.repeat(2, axis=0), onward]), arm.repeat(2)
        good = gain > _ROUNDING * changed
        moves += zip((-gain[good]).tolist(), routes[good].tolist(), arm[good].tolist(), strict=True)
    if not moves:
        return None
    around, touched = neighbours.tolist(), set[int]()
    for _, (start, first, *rest), own in sorted(moves):
        nodes = {start, first, *rest[:-1]}
        near, end = [first, *rest][-2:]
        if touched.isdisjoint(nodes):
            touched |= nodes | {end, *around[start]}
            moved = around[start][own]
            [behind] = set(around[start]) - {moved, first}
            around[start] = [moved, near, end]
            relinked = (behind, start, first), (first, start, behind), (near, end, start)
            for at, old, new in (*relinked, (end, near, start)):
                around[at][around[at].index(old)] = new
    return rooted_at_first(np.array(around), n_leaves)


def fused(trees: list[Topology], tally: Tally, workers: Workers) -> Topology:
    """The best tree each of whose nodes parts the items as a node of one of the trees does.

    This is the dynamic programme of ASTRAL (Mirarab et al. 2014). Earlier trees win ties.
    """
    n_leaves, views = trees[0].n_leaves, [Sides(tree, tally.item_keys) for tree in trees]
    rows = [_sides_around(tree)[1][n_leaves:] for tree in trees]
    keys = [
        list(map(tuple, np.sort(v.key[r[:, 1:]]).tolist()))
        for v, r in zip(views, rows, strict=True)
    ]
    times = Counter(pair for own in keys for pair in own)
    options = defaultdict[tuple[int, int], dict[tuple[int, ...], float]](dict)
    for view, own, pairs in zip(views, rows, keys, strict=True):
        # A node that all trees have is in every result, so its weight does not matter.
        weights, differs = np.zeros(len(own)), np.array([times[p] < len(trees) for p in pairs])
        weights[differs] = tally.of_three(view, own[differs], workers)
        clades = zip(view.size[~own[:, 0]].tolist(), view.key[~own[:, 0]].tolist(), strict=True)
        for clade, pair, weight in zip(clades, pairs, weights.tolist(), strict=True):
            options[clade][pair] = weight
    best = dict.fromkeys(tally.item_keys.tolist(), 0.0)
    leaf_of, chosen = {key: leaf for leaf, key in enumerate(best)}, {}
    for (_, key), pairs_of in sorted(options.items()):
        totals = {pair: weight + best[pair[0]] + best[pair[1]] for pair, weight in pairs_of.items()}
        best[key] = max(totals.values())
        chosen[key] = next(p for p, own in totals.items() if own >= best[key] * (1 - _ROUNDING))
    parent, pending = [n_leaves] * n_leaves + [-1], [(key, n_leaves)]
    while pending:
        key, above = pending.pop()
        if key in leaf_of:
            parent[leaf_of[key]] = above
        else:
            pending += [(child, len(parent)) for child in chosen[key]]
            parent.append(above)
    return assemble(np.array(parent, np.int32), n_leaves)
