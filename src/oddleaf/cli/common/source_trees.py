"""Preparing source trees as the options say: their species, their roots and their weak branches."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from oddleaf.core.edit import collapse, note_unrooted, reroot, several_supports
from oddleaf.core.immutable import replace
from oddleaf.core.named_tree import are_unrooted
from oddleaf.core.sources.gather import Data, Sources, gather
from oddleaf.core.species import by_species
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, argument, count, note, some
from oddleaf.formats.files.reading import FilePath
from oddleaf.formats.lists.species import read_species
from oddleaf.formats.trees.tree_files import read_trees


class TreeOptions(NamedTuple):
    """The options that concern source trees."""

    fans: bool = False
    outgroup: str | None = None
    min_support: float | None = None
    support_field: int | None = None
    rooted: bool | None = None
    species: Path | None = None
    species_pattern: str | None = None
    needs_roots: bool = False
    """Whether the outgroup must root the sources, because they cannot be fitted without roots."""
    weighs: bool = False
    """Whether their supports will weigh their quartets."""

    @property
    def _has_species(self) -> bool:
        return self.species is not None or self.species_pattern is not None

    def read(self, file: FilePath) -> list[Tree]:
        """The trees in a file."""
        return read_trees(file, support_field=self.support_field, copies=self._has_species)

    def prepared(self, trees: list[Tree], beside_tables: bool) -> list[Tree]:
        """The trees to learn from. The outgroup does not root unrooted ones, but the result."""
        if not trees:
            for name in ("outgroup", "min_support", "support_field", "species", "species_pattern"):
                if getattr(self, name) is not None:
                    raise InputError(f"{argument(name)} goes with source trees, and there are none")
            return trees
        unclear = next((tree for tree in trees if tree.several_supports), None)
        if unclear and (self.min_support is not None or self.weighs):
            remedy = "say which is meant, as with --support-field 1 for the first"
            raise InputError(f"{several_supports(unclear)}; {remedy}", unclear.where)
        rooted = not are_unrooted(trees, self.fans) if self.rooted is None else self.rooted
        if self._has_species:
            species = read_species(self.species) if self.species else None
            trees = by_species(trees, species, species_pattern=self.species_pattern, rooted=rooted)
        if self.outgroup is not None:
            outgroup_of(self.outgroup, trees)
            rooted = rooted or (
                self.rooted is None and (self.needs_roots or self.fans or beside_tables)
            )
            # Rooting comes first, while the outgroup's branch is still there to root on.
            trees = each_rooted(trees, self.outgroup) if rooted else trees
        if self.min_support is not None:
            trees = collapsed(trees, self.min_support)
            if self.fans:
                note("with --fans, each branch that --min-support collapses is taken as a fan")
        # Their shapes may have changed, so what was decided is recorded.
        return trees if rooted else [replace(tree, rooted=False, marked=True) for tree in trees]


def to_judge(tree: Tree, data: Data, how: TreeOptions) -> Sources:
    """The sources by which to judge a tree. If it has no root, theirs say nothing of it."""
    given = gather(data, how.fans, None, how.rooted)
    if how.rooted is not None or given.unrooted or not given.trees:
        return given
    if not len(given.rows) and are_unrooted([tree], how.fans):
        return gather(data, how.fans, None, False)
    note_unrooted(given.trees, how.fans)
    return given


def outgroup_of(tips: str, trees: Sequence[Tree]) -> list[str]:
    """The names in --outgroup, each of which must be in some tree."""
    outgroup = [name.strip() for name in tips.split(",")]
    if unseen := set(outgroup).difference(*(tree.names for tree in trees)):
        raise InputError(f"no tree has the outgroup {some(sorted(unseen))}; check the spelling")
    return outgroup


def each_rooted(trees: list[Tree], tips: str) -> list[Tree]:
    """The trees rooted as --outgroup says."""
    outgroup = outgroup_of(tips, trees)
    lacking = [tree for tree in trees if set(outgroup).isdisjoint(tree.names)]
    if lacking:
        left = f"{count(len(lacking), 'tree')} with no tip of the outgroup kept the root as written"
        note(f"{left}, this the first; list more tips, with commas between", lacking[0].where)
    return [
        tree if set(outgroup).isdisjoint(tree.names) else reroot(tree, outgroup) for tree in trees
    ]


def collapsed(trees: list[Tree], min_support: float) -> list[Tree]:
    """The trees collapsed as --min-support says."""
    result = [collapse(tree, min_support) for tree in trees]
    supported = [tree.supports for tree in trees if tree.supports is not None]
    if not supported:
        raise InputError("--min-support needs support values, and no tree has any", trees[0].where)
    if (min_support > 1) != any((values > 1).any() for values in supported) and min_support > 0:
        note("--min-support and the trees' supports seem to be on different scales, 0-1 and 0-100")
    return result
