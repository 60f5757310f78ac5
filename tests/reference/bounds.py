"""Slow, literal definitions for matchings, symmetries and the evolutionary model."""

from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np


def ancestors(tree, node):
    line = [node]
    while tree.parent[line[-1]] >= 0:
        line.append(int(tree.parent[line[-1]]))
    return line


def path(tree, one, other):
    """The branches between two leaves, each named by its lower node; and where they meet."""
    up, down = ancestors(tree, one), ancestors(tree, other)
    return set(up) ^ set(down), next(node for node in up if node in down)


@cache
def clash(tree, one, other, apart):
    (edges, top), (other_edges, other_top) = path(tree, *one), path(tree, *other)
    if apart == "edges":
        return bool(edges & other_edges)
    if apart == "cherries":
        return top in ancestors(tree, other_top) or other_top in ancestors(tree, top)
    return bool((edges | {top}) & (other_edges | {other_top}))


def matchings(tree, pairs, apart):
    """Every set of the pairs in which no two clash."""
    found = [()]
    for pair in pairs:
        found += [
            (*chosen, pair)
            for chosen in found
            if not any(clash(tree, pair, other, apart) for other in chosen)
        ]
    return found


def most_covered(tree, pairs, number, apart):
    """The most test tips in a union of that many matchings."""
    single = {frozenset(test for _, test in chosen) for chosen in matchings(tree, pairs, apart)}
    unions = {frozenset()}
    for _ in range(number):
        unions = {done | more for done in unions for more in single}
    return max(map(len, unions))


def splits_into(tree, pairs, number, apart):
    """Whether the pairs can be dealt into that many matchings."""
    clashing = [
        (i, j)
        for i in range(len(pairs))
        for j in range(i)
        if clash(tree, pairs[i], pairs[j], apart)
    ]
    deals = product(range(number), repeat=len(pairs))
    return any(all(deal[i] != deal[j] for i, j in clashing) for deal in deals)


@cache
def orbit(pattern):
    """Aut: every pattern that swapping subtrees gives."""
    if len(pattern) == 1:
        return frozenset([pattern])
    halves = orbit(pattern[: len(pattern) // 2]), orbit(pattern[len(pattern) // 2 :])
    return frozenset(text for a, b in product(*halves) for text in (a + b, b + a))


def consistent_share(config, errors):
    fitting = [e for e in orbit(errors) if not int(e, 2) & ~int(config, 2)]
    return Fraction(len(fitting), len(orbit(errors)))


def within(config):
    """Every error pattern that has errors on test leaves only."""
    return ["".join(bits) for bits in product(*("01" if leaf == "1" else "0" for leaf in config))]


def tail_bounds(config, per_orbit=False):
    """Theorem 1, or Lemma 6. Other patterns than these have an image among them, or give 0."""
    value = {
        e: consistent_share(config, e) / (len(orbit(e)) if per_orbit else 1) for e in within(config)
    }
    errors = range(1, config.count("1") + 1)
    return [max(v for e, v in value.items() if e.count("1") >= k) for k in errors]


@cache
def relaxed(config, k):
    if k == 0 or len(config) == 1:
        return Fraction(k <= config.count("1"))
    left, right = config[: len(config) // 2], config[len(config) // 2 :]
    return max(
        (relaxed(left, j) * relaxed(right, k - j) + relaxed(left, k - j) * relaxed(right, j)) / 2
        for j in range(k + 1)
    )


def embedded(leaves, levels):
    """Every embedded complete tree that branches at the levels marked, from the root down."""
    if not levels:
        return [leaves]
    half = len(leaves) // 2
    left, right = embedded(leaves[:half], levels[1:]), embedded(leaves[half:], levels[1:])
    return [a + b for a, b in product(left, right)] if levels[0] else left + right


def steps_of(tree):
    """Each node's time, when all leaves stand at the last step."""
    height = [0] * len(tree.parent)
    for node, above in enumerate(tree.parent[:-1]):
        height[above] = max(height[above], height[node] + 1)
    return [height[-1] - own for own in height]


def expectation(tree, start, kernels, factors, time=None):
    """E[the product over the leaves of factors[leaf][state]]; `kernels` has one for each step."""
    time = steps_of(tree) if time is None else time
    below = [np.ones(len(start)) for _ in tree.parent]
    for node, above in enumerate(tree.parent):
        if node < tree.n_leaves:
            below[node] = np.array(factors[node], float)
        if above >= 0:
            message = below[node]
            for step in reversed(range(time[above], time[node])):
                message = kernels[step] @ message
            below[above] = below[above] * message
    return float(np.dot(start, below[-1]))
