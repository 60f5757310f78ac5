"""Every learner's first step: gather the input, refuse the useless, and note the doubtful."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from oddleaf.core.edit import looks_unrooted
from oddleaf.core.sources import Data, Sources, gather
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, count, note, some
from oddleaf.kernels.unionfind import components


def take_in(data: Data, fans: bool, weights: Sequence[float] | None) -> Sources:
    """The caller's answers and trees, as sources."""
    sources = gather(data, fans, weights)
    if len(sources.names) < 3:
        found = f"there are {count(len(sources.names), 'item')}, and at least three are needed"
        raise InputError(found, sources.location(0) if len(sources.weights) else sources.files)
    if sources.trees:
        _note_unrooted(sources)
        _note_separate_groups(sources)
    return sources


def _note_unrooted(sources: Sources) -> None:
    """A few roots of three children are ordinary, so it takes half of a file's trees, or a mark."""
    by_file: dict[str | None, list[Tree]] = defaultdict(list)
    for tree in sources.trees:
        by_file[tree._where.file].append(tree)
    for trees in by_file.values():
        doubtful = [t for t in trees if t._unrooted or (not sources.hard and looks_unrooted(t))]
        if 2 * len(doubtful) >= len(trees) or any(tree._unrooted for tree in doubtful):
            note(
                f"{len(doubtful):,} of {count(len(trees), 'tree')} look unrooted, and the root "
                "decides every triplet; root them by an outgroup (--outgroup, oddleaf.reroot)",
                doubtful[0]._where,
            )


def _note_separate_groups(sources: Sources) -> None:
    forest, rows = sources.forest, sources.rows._rows
    in_trees = np.column_stack([forest.item, forest.item[forest.starts[forest.source]]])
    group = components(len(sources.names), np.concatenate([in_trees, rows[:, :2], rows[:, 1:]]))
    present = np.flatnonzero(sources.mentions())
    firsts = present[np.unique(group[present], return_index=True)[1]]
    if len(firsts) > 1:
        note(
            f"the sources fall into {len(firsts):,} groups that share no items, those of "
            f"{some(sources.names.array[firsts])}; how the groups are related is unknown",
            sources.files,
        )
