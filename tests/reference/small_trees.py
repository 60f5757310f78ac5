"""Every tree of a few tips, and what each says, by the definitions.

A tree is known here by its clades: the sets of names under its inner nodes.
"""

from functools import cache
from itertools import combinations, product

from oddleaf import Tree
from tests.reference.trees import all_trees, odd_one

NAMES = "abcdef"


def tree_of(clades, names):
    """The `Tree` that has these clades, with its leaves in the order of the names."""
    nodes = [frozenset([name]) for name in names] + sorted(
        clades, key=lambda c: (len(c), sorted(c))
    )
    above = ([k for k, other in enumerate(nodes) if node < other] for node in nodes)
    return Tree([min(own, default=-1) for own in above], names)


@cache
def trees_on(names):
    """Every rooted tree on the names, as its clades and as a `Tree`. Among them is every unrooted
    tree, written from each of its nodes and from each of its branches."""
    return [(clades, tree_of(clades, names)) for clades in all_trees(names)]


def trees_within(names, least=1):
    """Every rooted tree on some of the names."""
    sizes = range(least, len(names) + 1)
    return [own for size in sizes for some in combinations(names, size) for own in trees_on(some)]


@cache
def shapes_on(names):
    """One tree of each shape. Any pair of trees is one of these and any tree, but for the names."""

    def shape(clades, top):
        inside = [clade for clade in clades if clade < top]
        children = [clade for clade in inside if not any(clade < other for other in inside)]
        return len(top), *sorted(shape(clades, child) for child in children)

    return list({shape(own[0], frozenset(names)): own for own in trees_on(names)}.values())


@cache
def triplets(clades, names):
    """For each three of the names, the odd one, or None."""
    return {frozenset(three): odd_one(clades, three) for three in combinations(names, 3)}


@cache
def quartets(clades, names):
    """For each four of the names, the two pairs that some clade parts, or None."""

    def pairs(four):
        return next((split(clade, four) for clade in clades if len(clade & four) == 2), None)

    return {frozenset(four): pairs(frozenset(four)) for four in combinations(names, 4)}


def split(clade, names):
    return frozenset([clade & names, names - clade])


@cache
def splits(clades, names):
    """The splits of the names that have two or more on each side."""
    names = frozenset(names)
    return {split(clade, names) for clade in clades if 1 < len(clade & names) < len(names) - 1}


@cache
def side_taken(part, source, names, rooted, fans=False):
    """1 if a source has a clade that holds this part of its names, -1 if it cannot, and else 0."""
    if not rooted:
        sides, own = split(part, frozenset(names)), splits(source, names)
        crossed = any(all(a & b for a, b in product(sides, other)) for other in own)
        return (sides in own) - crossed
    if not 1 < len(part) < len(names):
        return 0
    if part in source:
        return 1
    return -(fans or any(part & other and part - other and other - part for other in source))
