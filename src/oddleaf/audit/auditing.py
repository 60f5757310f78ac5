"""Auditing a train/test split, or folds, on a phylogeny of any shape."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from math import log
from typing import Any, NamedTuple

import numpy as np

from oddleaf.audit.certificate import Pairing, certify
from oddleaf.audit.clades import Tally, clade_at, highest, leaves_of
from oddleaf.audit.dated import DatedMatchings
from oddleaf.audit.hypotheses import Rules
from oddleaf.audit.ids import Join, as_texts, coded, years_of
from oddleaf.audit.matching import CHERRIES, EDGES, NODES, partners
from oddleaf.audit.phylogeny import is_symmetric, prepare, require_tree
from oddleaf.audit.result import UNSTATED, Audit, Detail, Fold, Uncovered
from oddleaf.audit.sides import UNUSED, Values, outcomes, sides_of
from oddleaf.audit.terms import Terms
from oddleaf.core.edit import looks_unrooted
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, count, note
from oddleaf.kernels.arrays import Codes, Flags, Ints

Column = Iterable[Any]

_MIXED, _APART = 0.5, 0.1  # matched tips as a share of the smaller side
_MOST_UNCOVERED = 100
_FOR_SCALE = (1, 10**3, 10**6, 10**12)


def audit_split(
    tree: Tree,
    ids: Column,
    split: Column,
    *,
    labels: Column | None = None,
    predictions: Column | None = None,
    test: Values = None,
    train: Values = None,
    hypotheses: float | Rules | None = None,
    vc_dimension: int | None = None,
    delta: float = 0.05,
    dates: Column | None = None,
    date_window: float = 1.0,
    fans: bool = False,
    min_length: float = 0.0,
) -> Audit:
    """Say what a split tests, and bound the test errors of a classifier. O(n log n) for each fold.

    Args:
        ids: the tips' names; `split`, `labels`, `predictions` and `dates` have a value for each.
            Tips that are not listed are ignored.
        split: "train" and "test"; True for test; fold numbers; or any values, with `test`.
        labels, predictions: the certificate needs them on train tips only. Without them it is for
            a classifier that fits every train tip.
        test, train: the value, or values, that mark each side. By default all else is train.
        hypotheses: the size of the class that the classifier was chosen from, or its `Rules`.
            Without this or `vc_dimension` there is no certificate.
        delta: the chance that the certificate may fail; folds share it.
        dates, date_window: pair only tips whose dates differ by at most this many years.
        fans: take a polytomy as a true simultaneous split, which several pairs may cross.
        min_length: inner branches up to this length count as unresolved.

    >>> tree = Tree([4, 4, 5, 5, 6, 6, -1], "abcd")
    >>> found = audit_split(tree, ["a", "b", "c", "d"], ["train", "test", "train", "test"])
    >>> found.claim, found.partners
    ('same-population', {'b': 'a', 'd': 'c'})
    """
    require_tree(tree)
    ids = as_texts("ids", ids)
    join = Join(tree.names, ids)
    fold, names = sides_of(join, as_texts("split", split, len(ids)), test, train)
    used = np.flatnonzero(fold != UNUSED).astype(np.int32)
    label, prediction, values = _outcomes(join, labels, predictions, len(ids))
    years = None if dates is None else years_of(join, as_texts("dates", dates, len(ids)))[used]
    fold, label, prediction = fold[used], label[used], prediction[used]
    working, collapsed = prepare(tree, used, min_length, fold < 0 if len(names) == 1 else None)
    symmetric = vc_dimension is not None and not collapsed and is_symmetric(tree)
    terms = Terms(
        hypotheses,
        vc_dimension,
        delta,
        fans,
        years,
        date_window,
        symmetric,
        looks_unrooted(tree),
        tree.n_leaves,
    )
    if vc_dimension is not None and len(values) > 2:
        raise InputError(
            f"a VC dimension is for two classes, not {len(values)}; count the hypotheses"
        )
    tally = Tally(fold >= 0, label, prediction, values)
    wrong, if_perfect_fit = _train_errors(tally, fold, len(names), hypotheses)
    shared = replace(terms, delta=delta / len(names))
    parts = [_audit_fold(working, fold == k, name, wrong, shared) for k, name in enumerate(names)]
    folds, partner = [part.fold for part in parts], np.full(len(used), -1, np.int32)
    for number, part in enumerate(parts):
        partner[fold == number] = part.partner
    uncovered, holder = _uncovered(working, fold, names, partner)
    bounds = [fold.certificate.max_test_errors for fold in folds if fold.certificate]
    test_tips, matched = int((fold >= 0).sum()), int((partner >= 0).sum())
    useful = bool(bounds) and 2 * sum(bounds) < test_tips
    return Audit(
        claim=_claim(parts),
        ids=join.match(),
        test_tips=test_tips,
        matched=matched,
        uncovered=uncovered,
        errors=tally.over(np.arange(len(used))) if tally.judged.any() else None,
        errors_by_clade=tally.by_clade(working) if tally.wrong.any() else [],
        max_test_errors=sum(bounds) if bounds else None,
        useful=useful,
        no_guarantee=None if useful else _why_not(parts),
        if_perfect_fit=if_perfect_fit,
        hypotheses=terms.described,
        delta=delta,
        for_scale={
            size: sum(part.for_scale[size] for part in parts) for size in parts[0].for_scale
        },
        assumptions=terms.assumptions(wrong is not None),
        departures=terms.departures(working, collapsed),
        folds=folds,
        _detail=Detail(working, fold, partner, holder, label, prediction, values),
    )


def _outcomes(
    join: Join, labels: Column | None, predictions: Column | None, rows: int
) -> tuple[Ints, Ints, list[str]]:
    if labels is not None and predictions is not None:
        return outcomes(
            join, as_texts("labels", labels, rows), as_texts("predictions", predictions, rows)
        )
    if predictions is not None:
        note("predictions are of no use without labels; --columns label=TITLE names their column")
    column = coded([""] * rows if labels is None else as_texts("labels", labels, rows))
    label = join.by_leaf("labels", column)
    return label, np.full_like(label, -1), column.values


def _train_errors(
    tally: Tally, fold: Ints, folds: int, hypotheses: float | Rules | None
) -> tuple[Flags | None, str | None]:
    """Where the classifier errs, for the certificate; or else why a perfect fit is supposed."""
    trains = (fold < 0) | (folds > 1)
    if not tally.judged[trains].any():
        return None, "no train tip has both a label and a prediction"
    if folds > 1 and hypotheses != 1:
        return None, "each fold has its own classifier, whose train errors one column cannot hold"
    if unknown := int(np.count_nonzero(trains & ~tally.judged)):
        note(f"no label or prediction, so counted as misclassified: {count(unknown, 'train tip')}")
    return tally.wrong | ~tally.judged, None


class _Part(NamedTuple):
    fold: Fold
    partner: Ints
    """For each of its test tips."""
    undated: int
    """The size of a largest matching that ignores dates."""
    resolved: int
    """The same, if polytomies are true."""
    counted: int
    """The size of the first matching that the certificate may use."""
    if_fitted: int
    """The certificate without train errors."""
    for_scale: dict[int, int]


def _audit_fold(tree: Tree, is_test: Flags, name: str, wrong: Flags | None, terms: Terms) -> _Part:
    side, tests = is_test.astype(np.int8), int(is_test.sum())
    plain = _pairing(tree, side, terms, cherries=False)
    pairing = _pairing(tree, side, terms, cherries=True) if terms.cherries else plain
    bound = partial(
        certify, pairing, tests, delta=terms.delta, spoilt=int(terms.cherries and terms.unrooted)
    )
    size = terms.log_size(len(side) - tests, tests)
    matched = _size(plain(1))
    return _Part(
        Fold(name, len(side) - tests, tests, matched, None if size is None else bound(wrong, size)),
        plain(1)[is_test],
        matched if terms.dates is None else _size(partners(tree, side)),
        _size(partners(tree, side, 1, EDGES)),
        _size(pairing(1)),
        bound(None, size or 0.0).max_test_errors,
        {n: bound(wrong, log(n)).max_test_errors for n in _FOR_SCALE if size is None},
    )


def _pairing(tree: Tree, side: Codes, terms: Terms, cherries: bool) -> Pairing:
    if terms.dates is not None:
        return DatedMatchings(tree, side, terms.dates, terms.date_window, cherries)
    apart = CHERRIES if cherries else EDGES if terms.fans else NODES
    return cache(partial(partners, tree, side, apart=apart))


def _size(partner: Ints) -> int:
    return int(np.count_nonzero(partner >= 0))


def _claim(parts: list[_Part]) -> str:
    most = sum(min(part.fold.train_tips, part.fold.test_tips) for part in parts)
    matched = sum(part.fold.matched for part in parts)
    undated, resolved = sum(part.undated for part in parts), sum(part.resolved for part in parts)
    # One pair always crosses the branch above a clade, however well it is held out.
    if resolved == len(parts) and all(part.fold.test_tips > 1 for part in parts):
        return "new-lineage"
    if matched >= _MIXED * most:
        return "same-population"
    if undated > max(2 * matched, _APART * most):
        return "other-dates"
    if resolved > max(2 * undated, _APART * most):
        return "unresolved"
    return "new-lineage" if undated <= _APART * most else "in-between"


def _why_not(parts: list[_Part]) -> str:
    tests, matched = (sum(getattr(p.fold, key) for p in parts) for key in ("test_tips", "matched"))
    if parts[0].fold.certificate is None and 2 * sum(p.for_scale[1] for p in parts) < tests:
        return UNSTATED
    if 2 * sum(part.if_fitted for part in parts) < tests:
        return "the classifier errs on too many train tips"
    if 2 * matched < tests:
        return f"only {matched:,} of the {count(tests, 'test tip')} can be matched"
    if 2 * sum(part.counted for part in parts) < tests:
        return "too few pairs are cherries, which alone count for a VC dimension"
    if parts[0].fold.certificate is None:
        return "there are too few test tips, whatever the hypothesis class"
    return "there are too few test tips for this hypothesis class"


def _uncovered(
    tree: Tree, fold: Ints, names: list[str], partner: Ints
) -> tuple[list[Uncovered], Ints]:
    """The largest clades that lie in one test fold, and the one that holds each leaf."""
    (size, start), in_order = tree._layout, fold[tree._leaf_at]
    run = np.concatenate([[0], (np.diff(in_order) != 0).cumsum()])
    nodes = highest(tree, (run[start] == run[start + size - 1]) & (in_order[start] >= 0))
    found: list[Uncovered] = []
    holder = np.full(len(fold), -1, np.int32)
    for node in nodes[np.argsort(-size[nodes], kind="stable")[:_MOST_UNCOVERED]].tolist():
        leaves = leaves_of(tree, node)
        holder[leaves] = len(found)
        unmatched = len(leaves) - _size(partner[leaves])
        found.append(Uncovered(clade_at(tree, node), names[fold[leaves[0]]], unmatched))
    return found, holder
