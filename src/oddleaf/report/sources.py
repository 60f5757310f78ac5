"""How each source tree and each clade fared in a fit, as records for JSON or a table."""

from collections.abc import Sequence

import numpy as np

from oddleaf.core.named_tree import NamedTree
from oddleaf.core.sources.support import Support
from oddleaf.core.tree import Tree

_TIPS_UP_TO = 50

Record = dict[str, object]


def by_source(trees: Sequence[NamedTree], support: Support) -> list[Record]:
    """Each source's place, size, weight and disagreement."""
    return [
        {"tree": number, **tree.where._asdict(), "tips": tree.n_leaves, "weight": tree.weight}
        | {"disagreement": share}
        for number, (tree, share) in enumerate(
            zip(trees, support.disagreement.tolist(), strict=True), 1
        )
    ]


def by_clade(tree: Tree, support: Support) -> list[Record]:
    """Each clade in the order of Newick's brackets, with its sources, which count from 1.

    A clade is where its first and last tips meet; a small one lists all its tips.
    """
    size, start = tree.topology.layout
    tips = tree.names.array[tree.topology.leaf_at]
    supporting, contradicting = support.supporting, support.contradicting
    shares = np.full(len(size), np.nan) if tree.supports is None else tree.supports
    records: list[Record] = []
    for node in np.lexsort((-size, start))[1:]:
        if size[node] > 1:
            own = tips[start[node] : start[node] + size[node]]
            records.append(
                {"first": own[0], "last": own[-1], "size": len(own)}
                | {"tips": own.tolist() if len(own) <= _TIPS_UP_TO else None}
                | {"supporting": (supporting[node] + 1).tolist()}
                | {"contradicting": (contradicting[node] + 1).tolist()}
                | {"for": len(supporting[node]), "against": len(contradicting[node])}
                | {"support": None if np.isnan(shares[node]) else float(shares[node])}
            )
    return records
