"""Every learner's first step: gather the input, refuse the useless, and note the doubtful."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddleaf.core.edit import note_unrooted
from oddleaf.core.named_tree import NamedTree
from oddleaf.core.names import note_lookalikes
from oddleaf.core.sources.gather import Data, Sources, gather
from oddleaf.errors import InputError, count, note, some
from oddleaf.kernels.unionfind import components


class Options(NamedTuple):
    """The options of `fit` that a method reads."""

    constraint: NamedTree | None = None
    supported_only: bool = False
    samples: int | None = None


def checked_sources(data: Data, fans: bool, weights: Sequence[float] | None) -> Sources:
    """The caller's answers and trees, as sources."""
    sources = gather(data, fans, weights)
    if len(sources.names) < 3:
        found = f"the input has {count(len(sources.names), 'item')}, and at least three are needed"
        raise InputError(found, sources.location(0) if len(sources.weights) else sources.files)
    if sources.trees:
        note_unrooted(sources.trees, sources.polytomies_are_fans)
    if sources.trees and len(sources.weights) > 1:
        note_lookalikes(sources.names, sources.files)
        _note_separate_groups(sources)
    return sources


def _note_separate_groups(sources: Sources) -> None:
    joined, rows = sources.joined, sources.rows.rows
    in_trees = np.column_stack([joined.item, joined.item[joined.starts[joined.source]]])
    group = components(len(sources.names), np.concatenate([in_trees, rows[:, :2], rows[:, 1:]]))
    present = np.flatnonzero(sources.mentions())
    firsts = present[np.unique(group[present], return_index=True)[1]]
    if len(firsts) > 1:
        note(
            f"the sources fall into {len(firsts):,} groups that share no items, those of "
            f"{some(sources.names.array[firsts])}; how the groups are related is unknown",
            sources.files,
        )
