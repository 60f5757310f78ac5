"""Folds for cross-validation on a phylogeny."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from oddleaf.audit.folds.new_lineage import lineage_folds
from oddleaf.audit.folds.same_population import mixed_folds
from oddleaf.audit.guarantee.matching import partners
from oddleaf.audit.tips.join import Join, as_texts, coded, ordered_ids
from oddleaf.audit.tips.measurements import MOST_CLASSES, classes_at, strata
from oddleaf.audit.tips.tip_ids import NameMap, with_ids
from oddleaf.audit.tips.working_tree import prepare, require_tree
from oddleaf.core.sampling import Seed, generator
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, argument, require_choice, require_whole
from oddleaf.kernels.arrays import Ints

GOALS = {"same-population": mixed_folds, "new-lineage": lineage_folds}
MOST_FOLDS = 1000


def make_folds(
    tree: Tree,
    goal: str,
    folds: int = 5,
    *,
    ids: Iterable[Any] | None = None,
    stratify: Iterable[Any] | None = None,
    min_length: float | None = None,
    seed: Seed = 0,
    breakpoint: float | None = None,
    tip_pattern: str | None = None,
    names: NameMap = None,
) -> Ints:
    """A fold, from 0, for each of the `ids`, by default the tree's tips. Folds are even in size.

    Args:
        goal: "same-population" mixes the folds, so that nearly every test tip is matched.
            "new-lineage" holds out whole clades, so that hardly any is.
        ids: tips' names. Other tips are ignored, and a repeated id stays in one fold.
        stratify: a class for each id, to be spread evenly; for "new-lineage", as far as whole
            clades allow. Folds that depend on the labels depart from the certificate's model.
            Continuous values are spread by quantile, or with `breakpoint` as the two classes
            below it and from it up.
        min_length: inner branches up to this length count as unresolved. By default it is the
            floor at which the tree's program seems to have resolved polytomies arbitrarily, or 0.
        tip_pattern, names: where the tips' names differ from the ids, a regular expression whose
            first group is a tip's id, or a mapping between tips and ids.

    >>> folds = make_folds(Tree([4, 4, 5, 5, 6, 6, -1], "abcd"), "new-lineage", 2)
    >>> bool(folds[0] == folds[1] != folds[2] == folds[3])
    True
    """
    require_tree(tree)
    require_choice("goal", goal, GOALS)
    if stratify is None and breakpoint is not None:
        raise InputError(f"{argument('breakpoint')} goes with {argument('stratify')}")
    tree = with_ids(tree, tip_pattern, names)
    ids = ordered_ids(tree.names if ids is None else ids, stratify)
    join = Join(tree.names, ids)
    join.require_all()
    leaves = join.listed
    if len(leaves) < 2:
        raise InputError("a split needs at least two tips")
    require_whole("the number of folds", folds, 2, min(len(leaves), MOST_FOLDS))
    classes = np.zeros(len(leaves), np.int32)
    if stratify is not None:
        cells = classes_at(breakpoint, as_texts("stratify", stratify, len(ids)))
        labels = join.by_leaf("labels", coded(strata(cells, folds)))
        classes = np.unique(labels[leaves], return_inverse=True)[1].astype(np.int32)
        if classes.max() >= MOST_CLASSES:
            cause = f"there are {classes.max() + 1:,} different labels to stratify by"
            raise InputError(f"{cause}; group them into at most {MOST_CLASSES} classes")
    fold = GOALS[goal](prepare(tree, leaves, min_length).tree, int(folds), classes, generator(seed))
    by_leaf = np.empty(tree.n_leaves, np.int32)
    by_leaf[leaves] = fold
    return by_leaf[join.leaf]


def matched_in_folds(
    tree: Tree, ids: list[str] | None, fold: Ints, min_length: float | None
) -> int:
    """How many of the ids, each listed once, are matched when their fold is tested."""
    leaves = tree.names.find(tree.names if ids is None else ids)
    order = np.argsort(leaves)
    tree, fold = prepare(tree, leaves[order], min_length).tree, fold[order]
    sides = ((fold == number).astype(np.int8) for number in range(fold.max() + 1))
    return sum(int(np.count_nonzero(partners(tree, side) >= 0)) for side in sides)
