"""Prune a subtree, score every place for it at once, and graft it back.

Only rows with exactly one item in the subtree depend on where it goes. Such a row earns one amount
anywhere on the first other item's side of where the two others meet, one on the second's side, and
one elsewhere. So it adds a gain to two nodes, and a place scores the gains on its path to the root.

Two things keep a move from costing O(n). Nodes carry keys in left-to-right order, so the tree is a
search tree in which two leaves' meeting point is found from the root, usually in a few steps. And
in a clade that no row touched all places score alike, with a prior mass known in closed form.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddleaf.core.names import Names
from oddleaf.core.reshape import assemble
from oddleaf.core.tree import Tree
from oddleaf.kernels.arrays import Flags, Floats, Ints, Longs
from oddleaf.kernels.jit import lean_kernel
from oddleaf.learn.evidence import Incidence

_KEY_RANGE = 1 << 62
_STEPS_PER_CALL = 10**7


class Chain(NamedTuple):
    """A binary tree that can change. The last node is a stem whose first child is the root."""

    parent: Ints
    child: Ints
    size: Ints
    key: Longs
    log: Floats
    gain: Floats
    touched: Flags
    stack: Ints
    members: Ints
    """The pruned subtree's nodes, from left to right."""
    places: Ints
    """The places on offer: above a touched node, or anywhere in an untouched clade."""
    score: Floats
    prior: Floats
    odds: Floats


def chain_from(tree: Tree) -> Chain:
    """A changeable copy of a binary tree."""
    n_leaves, stem = tree.n_leaves, len(tree._parent)
    parent = np.append(tree._parent, np.int32(-1))
    parent[stem - 1] = stem
    child = np.full((stem + 1, 2), -1, np.int32)
    child[n_leaves:stem] = np.argsort(parent[: stem - 1], kind="stable").reshape(-1, 2)
    child[stem, 0] = stem - 1
    chain = Chain(
        parent,
        child,
        np.append(tree._layout[0], np.int32(0)),
        np.full(stem + 1, _KEY_RANGE, np.int64),
        np.log(np.arange(2 * n_leaves + 1).clip(min=1)),
        np.zeros(stem + 1),
        np.zeros(stem + 1, bool),
        stack=np.empty(stem + 1, np.int32),
        members=np.empty(stem + 1, np.int32),
        places=np.empty(stem + 1, np.int32),
        score=np.empty(stem + 1),
        prior=np.empty(stem + 1),
        odds=np.empty(stem + 1),
    )
    _spread_keys(chain, stem - 1, 0, _KEY_RANGE)
    return chain


def tree_from(chain: Chain, names: Names) -> Tree:
    """The chain's current tree."""
    return assemble(chain.parent, names)


def sweep(
    chain: Chain,
    incidence: Incidence,
    beta: float,
    rng: np.random.Generator,
    budget: int,
    check: Callable[[], None],
    *,
    climb: bool = False,
) -> tuple[int, float]:
    """Move every leaf and some clades once; return the steps spent and the change in score."""
    nodes = _nodes_to_move(chain.size[:-1], rng)
    spent, change = 0, 0.0
    while len(nodes) and spent < budget:
        check()
        allowed = min(_STEPS_PER_CALL, budget - spent)
        done, steps, gained = regraft(chain, incidence, nodes, beta, climb, rng, allowed)
        nodes, spent, change = nodes[done:], spent + steps, change + gained
    return spent, change


def _nodes_to_move(size: Ints, rng: np.random.Generator) -> Ints:
    """A move costs its clade's size, so each octave of sizes gets an equal share of leaves.

    That bounds a sweep on any shape. The share falls on large trees, where moving leaves does most.
    """
    n_leaves = (len(size) + 1) // 2
    share = n_leaves * np.clip((400 / n_leaves) ** 0.7, 0.1, 1)
    octave = np.log2(size).astype(np.int64)
    chosen = rng.random(len(size)) * np.bincount(octave, size)[octave] < share
    chosen[:n_leaves] = True
    return rng.permutation(np.flatnonzero(chosen).astype(np.int32))


@lean_kernel
def regraft(
    chain: Chain,
    incidence: Incidence,
    nodes: Ints,
    beta: float,
    climb: bool,
    rng: np.random.Generator,
    budget: int,
) -> tuple[int, int, float]:
    """Move the subtrees under `nodes` in turn, until `budget` steps are spent.

    Each goes to a place drawn in proportion to exp(beta * score) * prior, a Gibbs step. With
    `climb` it goes there only if that raises the score.

    Returns the number of nodes done, the steps spent, and the change in score.
    """
    stem = len(chain.parent) - 1
    done, steps, change = 0, 0, 0.0
    while done < len(nodes) and steps < budget:
        node = nodes[done]
        done += 1
        joint = chain.parent[node]
        if joint == stem:
            continue
        sibling = chain.child[joint, 0] + chain.child[joint, 1] - node
        steps += _prune(chain, node, sibling)
        steps += _add_gains(chain, incidence, node)
        n_places = _list_places(chain, chain.size[node])
        place = _draw_place(chain, n_places, chain.size[node], beta, rng)
        gained = _score_at(chain, place) - _score_at(chain, sibling)
        if climb and gained <= 0:
            place, gained = sibling, 0.0
        change += gained
        for offered in chain.places[:n_places]:
            chain.gain[offered], chain.touched[offered] = 0.0, False
        steps += _graft(chain, node, place, place != sibling) + 4 * n_places
    return done, steps, change


@lean_kernel
def _replace(chain: Chain, old: int, new: int) -> None:
    above = chain.parent[old]
    chain.child[above, int(chain.child[above, 1] == old)] = new
    chain.parent[new] = above


@lean_kernel
def _resize_above(chain: Chain, node: int, change: int) -> int:
    steps = 0
    while chain.parent[node] >= 0:
        node = chain.parent[node]
        chain.size[node] += change
        steps += 1
    return steps


@lean_kernel
def _prune(chain: Chain, node: int, sibling: int) -> int:
    _replace(chain, chain.parent[node], sibling)
    return _resize_above(chain, sibling, -chain.size[node])


@lean_kernel
def _list_members(chain: Chain, top: int) -> int:
    """Fill `members` with the nodes under `top`; leaves stand at the even positions."""
    node, depth, listed = top, 0, 0
    while True:
        while chain.child[node, 0] >= 0:
            chain.stack[depth] = node
            node, depth = chain.child[node, 0], depth + 1
        chain.members[listed] = node
        if depth == 0:
            return listed + 1
        depth -= 1
        chain.members[listed + 1] = chain.stack[depth]
        node, listed = chain.child[chain.stack[depth], 1], listed + 2


@lean_kernel
def _spread_keys(chain: Chain, top: int, low: int, high: int) -> None:
    """Space the keys under `top` evenly between two bounds."""
    n_members = _list_members(chain, top)
    gap = (high - low) // (n_members + 1)
    for position in range(n_members):
        chain.key[chain.members[position]] = low + (position + 1) * gap


@lean_kernel
def _add_gains(chain: Chain, incidence: Incidence, top: int) -> int:
    """Add each row's gains to the children of the node where its two outside items meet."""
    key, child, others = chain.key, chain.child, incidence.others
    n_members = _list_members(chain, top)
    lowest, highest = key[chain.members[0]], key[chain.members[n_members - 1]]
    root, steps = np.uint32(child[-1, 0]), n_members
    for position in range(0, n_members, 2):
        leaf = chain.members[position]
        first_entry, last_entry = np.uint64(incidence.start[leaf]), incidence.start[leaf + 1]
        for entry in range(first_entry, np.uint64(last_entry)):
            first, second = key[np.uint32(others[entry, 0])], key[np.uint32(others[entry, 1])]
            steps += 4
            if ((lowest <= first) & (first <= highest)) | (
                (lowest <= second) & (second <= highest)
            ):
                continue
            node = root
            side = np.uint32(first > key[node])
            while side == (second > key[node]):
                node = np.uint32(child[node, side])
                side = np.uint32(first > key[node])
                steps += 1
            chain.gain[np.uint32(child[node, side])] += incidence.gains[entry, 0]
            chain.gain[np.uint32(child[node, side ^ np.uint32(1)])] += incidence.gains[entry, 1]
            while not chain.touched[node]:
                chain.touched[node] = True
                if node == root:
                    break
                node = np.uint32(chain.parent[node])
    return steps


@lean_kernel
def _list_places(chain: Chain, moved: int) -> int:
    """List the root and the children of touched nodes, each with its score and log prior.

    The Yule prior is the product of 1 / (leaves - 1) over inner nodes. Grafting `moved` leaves
    above a node adds one such factor, and changes those of its ancestors.
    """
    log = chain.log
    chain.places[0], chain.score[0], chain.prior[0] = chain.child[-1, 0], 0.0, 0.0
    place, n_places = 0, 1
    while place < n_places:
        node = chain.places[place]
        size = chain.size[node]
        if chain.touched[node]:
            chain.prior[place] -= log[size + moved - 1]
            for side in range(2):
                chain.places[n_places] = chain.child[node, side]
                chain.score[n_places] = chain.score[place] + chain.gain[chain.child[node, side]]
                chain.prior[n_places] = chain.prior[place] + log[size - 1]
                n_places += 1
        else:
            chain.prior[place] += log[size + moved] - log[moved] - log[moved + 1]
        place += 1
    return n_places


@lean_kernel
def _score_at(chain: Chain, node: int) -> float:
    score = 0.0
    while node >= 0:
        score += chain.gain[node]
        node = chain.parent[node]
    return score


@lean_kernel
def _draw_place(
    chain: Chain, n_places: int, moved: int, beta: float, rng: np.random.Generator
) -> int:
    odds, most, total = chain.odds, -np.inf, 0.0
    for place in range(n_places):
        odds[place] = beta * chain.score[place] + chain.prior[place]
        most = max(most, odds[place])
    for place in range(n_places):
        if odds[place] > most - 36:  # anything less is lost in the sum's rounding
            total += np.exp(odds[place] - most)
        odds[place] = total
    drawn, place = rng.random() * total, 0
    while odds[place] <= drawn and place < n_places - 1:
        place += 1
    node = chain.places[place]
    return node if chain.touched[node] else _draw_from_prior(chain, node, moved, rng)


@lean_kernel
def _draw_from_prior(chain: Chain, node: int, moved: int, rng: np.random.Generator) -> int:
    """A place in a clade where all score alike.

    The places in a clade of s leaves have a total Yule mass of (s + moved) / (moved (moved + 1)).
    """
    while chain.size[node] > 1:
        size, left = float(chain.size[node]), float(chain.size[chain.child[node, 0]])
        here = moved * (moved + 1.0)
        to_left, to_right = (size - 1) * (left + moved), (size - 1) * (size - left + moved)
        drawn = rng.random() * (here + to_left + to_right)
        if drawn < here:
            break
        node = chain.child[node, int(drawn >= here + to_left)]
    return node


@lean_kernel
def _graft(chain: Chain, node: int, place: int, elsewhere: bool) -> int:
    """Hang the subtree beside `place`, reusing its old parent so that node numbers persist."""
    joint = chain.parent[node]
    _replace(chain, place, joint)
    chain.parent[place] = joint
    chain.size[joint] = chain.size[place] + chain.size[node]
    steps = _resize_above(chain, joint, chain.size[node])
    if elsewhere:
        chain.child[joint, 0], chain.child[joint, 1] = node, place
        steps += _fit_keys(chain, joint)
    return 3 * steps


@lean_kernel
def _fit_keys(chain: Chain, joint: int) -> int:
    """Key a new node and its left subtree into the gap before its right one."""
    node, leftmost, above, steps = chain.child[joint, 0], chain.child[joint, 1], joint, 0
    while chain.child[leftmost, 0] >= 0:
        leftmost, steps = chain.child[leftmost, 0], steps + 1
    while chain.parent[above] >= 0 and chain.child[chain.parent[above], 0] == above:
        above = chain.parent[above]
    low = chain.key[chain.parent[above]] if chain.parent[above] >= 0 else 0
    gap = (chain.key[leftmost] - low) // (2 * chain.size[node] + 1)
    if gap == 0:
        _spread_keys(chain, chain.child[-1, 0], 0, _KEY_RANGE)
        return len(chain.key)
    chain.key[joint] = chain.key[leftmost] - gap
    _spread_keys(chain, node, low, chain.key[joint])
    return steps
