"""Counting each gene and each person's answers once, however many files hold them.

Equal content alone shows no copy: two genes may have one tree, and two people the same answers.
It must also be known to be of the same gene or person, or else be the sum of other files.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets
from oddleaf.errors import InputError, Location, count, note, quoted, some
from oddleaf.formats.files.many import Name, note_passed_over
from oddleaf.formats.folders.fingerprints import are_measured, of_answers, of_rows, of_trees
from oddleaf.kernels.arrays import Longs

if TYPE_CHECKING:
    from oddleaf.formats.tables.table import Table

_LARGEST = 20  # only so many files are tried as the sum of others
_SEVERAL = 3


@dataclass(frozen=True, eq=False)
class Content:
    """What one file holds. Its records are its trees, or its rows of answers."""

    file: str
    trees: Sequence[Tree] = ()
    answers: Triplets | None = None
    titled: bool = True
    """False for answers without a header: any text of three words a line reads as such."""
    further: "Table | None" = None
    """The columns that play no part in the answers, such as the time taken; a row for each."""

    @property
    def parts(self) -> Sequence[Tree | Triplets]:
        """The trees, or the one table."""
        return self.trees if self.answers is None else [self.answers]

    @property
    def items(self) -> set[str]:
        """The names of all tips or items."""
        return {item for part in self.parts for item in part.names}

    @property
    def size(self) -> int:
        """The number of records."""
        return len(self.trees if self.answers is None else self.answers)

    @cached_property
    def name(self) -> Name:
        """What the file's name says."""
        return Name.of(self.file)

    @cached_property
    def prints(self) -> Longs:
        """A fingerprint of each record."""
        return of_trees(self.trees) if self.answers is None else of_answers(self.answers)

    @cached_property
    def full_prints(self) -> Longs:
        """Likewise, with the further columns."""
        return self.prints + of_rows(self.further) if self.further else self.prints

    @cached_property
    def owners(self) -> dict[Hashable, Longs]:
        """The records of each person or gene, as far as those can be told."""
        if self.answers is None:
            return _genes(self)
        if (people := self.answers.people) is None:
            return {self.name.subject: np.arange(self.size)}
        order = np.argsort(people.codes, kind="stable")
        rows = np.split(order, np.flatnonzero(np.diff(people.codes[order])) + 1)
        return {
            Name.of(people.names[people.codes[own[0]]].replace("/", ":")).subject: own
            for own in rows
        }


def counted_once(contents: list[Content]) -> list[Content]:
    """The contents, without the records that other files hold too. Their order plays no part."""
    kept = sorted(contents, key=lambda own: (-own.size, own.name.version, len(own.file), own.file))
    for choose, reason in (
        (_other_versions, "with a further tree of a gene"),
        (_sums, "that other files add up to"),
    ):
        passed = choose(kept)
        note_passed_over([own.file for own in passed], reason)
        kept = [own for own in kept if own not in passed]
    fresh = _without_repeats(kept) if len(kept) > 1 else {own: own for own in kept}
    return [fresh.get(own, Content(own.file)) for own in contents]


def _other_versions(contents: list[Content]) -> set[Content]:
    """Of the tree files in a folder whose names differ only in their version, all but the best."""
    genes = defaultdict(list)
    for own in contents:
        if own.trees:
            genes[Path(own.file).absolute().parent, own.name.subject].append(own)
    passed = set[Content]()
    for versions in genes.values():
        best, *others = sorted(versions, key=_rank)
        for own in others:
            is_rival = own.name.version == best.name.version and (
                own.size != best.size or _rank(own) == _rank(best)
            )
            if is_rival and _shapes(own) != _shapes(best):
                cause = (
                    f"this and {quoted(own.file)} are named for one gene, but their trees differ"
                )
                remedy = "give only the files to use, as by a pattern, or if both count rename one"
                raise InputError(f"{cause}; {remedy}", Location(best.file))
        passed.update(own for own in others if own.file != best.file)
    return passed


def _rank(own: Content) -> tuple[bool, bool, int, bool]:
    """Drafts and replicates come last, and a tree with supports or lengths before one without."""
    version, first = own.name.version, own.trees[0]
    is_trial = version == 2 or (version == 1 and own.size > 1)
    return is_trial, first.supports is None, version, first.lengths is None


def _shapes(own: Content) -> list[int]:
    return sorted(of_trees(own.trees, bare=True).tolist())


def _sums(contents: list[Content]) -> set[Content]:
    """The files that hold all of several smaller ones, and nothing else.

    Where the files name the same people, those tell better what is repeated.
    """
    passed = set()
    for whole in contents[:_LARGEST]:
        smaller = [
            own
            for own in contents
            if own.size < whole.size
            and own.name.series != whole.name.series
            and bool(own.trees) == bool(whole.trees)
            and (own.trees or own.owners.keys().isdisjoint(whole.owners.keys()))
        ]
        if sum(own.size for own in smaller) < whole.size:
            continue
        counted = np.unique(whole.prints, return_counts=True)
        parts = [own.prints for own in smaller if _within(own.prints, counted)]
        if parts and _within(whole.prints, np.unique(np.concatenate(parts), return_counts=True)):
            passed.add(whole)
        elif whole.size >= _SEVERAL and _tips(whole) == _tips(*(o for o in smaller if o.size == 1)):
            cause = "this has one tree for each file of a gene, on the same tips, but not the same"
            remedy = "give either it or those files; if all are different genes, join them in one"
            raise InputError(f"{cause}; {remedy}", Location(whole.file))
    return passed


def _tips(*contents: Content) -> object:
    """The sets of tips in some files. Those of answers equal no others."""
    return sorted(sorted(tree.names) for own in contents for tree in own.trees) or object()


def _within(prints: Longs, counted: tuple[Longs, Longs]) -> bool:
    """Whether each record is among some counted ones, at least as often."""
    (own, times), (others, most) = np.unique(prints, return_counts=True), counted
    places = np.searchsorted(others, own).clip(max=len(others) - 1)
    return bool(np.all((others[places] == own) & (times <= most[places])))


def _genes(own: Content) -> dict[Hashable, Longs]:
    """A tree is known by its lengths if those are measured, and else by the name of its file."""
    numbers = tuple(re.findall(r"[^\W_]*\d[^\W_]*", own.name.subject))
    gene: Hashable = Path(own.file).absolute().parent, own.name.subject
    if len(set(own.prints)) >= _SEVERAL or own.trees[0].lengths is not None:
        gene = numbers or (own.name.subject if own.size == 1 else int(own.prints.sum()))
    found = defaultdict(list)
    for place, measured in enumerate(are_measured(own.trees)):
        found[int(own.prints[place]) if measured else gene].append(place)
    return {key: np.array(places) for key, places in found.items()}


def _without_repeats(contents: list[Content]) -> dict[Content, Content]:
    """Each content without the records of a person or gene that another file holds in full."""
    holders, shared = defaultdict[Hashable, list[Content]](list), defaultdict(list)
    for own in contents:
        for owner in own.owners:
            for earlier in holders[bool(own.trees), owner]:
                shared[earlier, own].append(owner)
            holders[bool(own.trees), owner].append(own)
    repeated = defaultdict[Content, list[Longs]](list)
    for (earlier, own), owners in shared.items():
        for holder, rows in _repeats(earlier, own, owners):
            repeated[holder].append(rows)
    fresh = {own: own for own in contents}
    for own, places in repeated.items():
        left = np.setdiff1d(np.arange(own.size), np.concatenate(places))
        if own.answers is None or not len(left):
            fresh[own] = Content(own.file, [own.trees[place] for place in left])
        else:
            fresh[own] = replace(own, answers=own.answers[left])
    for noun, are_trees in ("tree", True), ("answer", False):
        cut = sorted(
            (own for own in repeated if bool(own.trees) == are_trees), key=lambda o: o.file
        )
        if n_records := sum(own.size - fresh[own].size for own in cut):
            files = some((Path(own.file).name for own in cut), 3)
            note(f"left out {count(n_records, noun)} that another file holds too, from {files}")
    return fresh


def _repeats(
    first: Content, second: Content, owners: list[Hashable]
) -> list[tuple[Content, Longs]]:
    """The records that two files have twice, each time in the file that has fewer of the owner's.

    There are none if one file is given twice, if the files are numbered genes, or if they are of
    different sessions: if one owner's records differ, or the same further columns do.
    """
    in_series = (
        first.name.series == second.name.series and first.name.subject != second.name.subject
    )
    if first.file == second.file or (first.trees and in_series and first.size == 1):
        return []
    prints = {first: first.prints, second: second.prints}
    titles = [set(own.further.header or ()) if own.further else None for own in (first, second)]
    if titles[0] and titles[0] == titles[1] and first.name.subject != second.name.subject:
        prints = {first: first.full_prints, second: second.full_prints}
    found = []
    for owner in owners:
        fewer, more = sorted((second, first), key=lambda own: (len(own.owners[owner]), -own.size))
        counted = np.unique(prints[more][more.owners[owner]], return_counts=True)
        if not _within(prints[fewer][fewer.owners[owner]], counted):
            return []
        found.append((fewer, fewer.owners[owner]))
    return found
