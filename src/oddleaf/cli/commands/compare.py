"""`oddleaf compare`."""

import sys
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from oddleaf.cli.common import console, options
from oddleaf.errors import InputError, some, without_notes

if TYPE_CHECKING:
    from oddleaf import GroupComparison, Tree, Triplets

_LEVEL = 0.05


def compare(
    first: Annotated[Path, Argument(metavar="A", help="A tree, a model, or a group's answers.")],
    second: Annotated[Path | None, Argument(metavar="B", help="Another.")] = None,
    group: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Given twice: the rows of each group, in one table."),
    ] = None,
    permutations: Annotated[
        int, Option(metavar="N", help="How often to shuffle participants between the groups.")
    ] = 999,
    outgroup: options.Outgroup = None,
    rooted: options.Rooted = None,
    names: options.NamesFile = None,
    columns: options.Columns = None,
    where: options.Where = None,
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Measure the distances of two trees, or test whether two groups of people differ."""
    import oddleaf
    from oddleaf.cli.common.inputs import model_or_answers, read_named
    from oddleaf.formats.tables.rows import conditions_in

    if len(group or ()) not in ((0, 2) if second else (2,)):
        raise InputError("give two files, or one table and --group twice, as in --group age=child")
    with console.progress_bar("Comparing") as progress:
        named, rules = read_named(names), [[own] for own in group] if group else [[], []]

        def read(path: Path, rows: list[str]) -> "Tree | Triplets":
            return model_or_answers([path], named, columns, [*(where or ()), *rows] or None, sheet)

        # Two values of one column can be read together, so that each note covers both groups.
        parted_by = {own.equal and own.title for own in conditions_in(group)}
        if together := not second and len(parted_by) == 1 and all(parted_by):
            read(first, group or [])
        with without_notes() if together else nullcontext():
            one, other = map(read, (first, second or first), rules)
        if isinstance(one, oddleaf.Tree) and isinstance(other, oddleaf.Tree):
            values, lines = _of_trees([one, other], outgroup, rooted)
        elif isinstance(one, oddleaf.Tree) or isinstance(other, oddleaf.Tree):
            raise InputError(
                "one file holds a tree and the other answers; `oddleaf score` takes those"
            )
        else:
            found = oddleaf.compare_groups(
                one, other, seed, permutations=permutations, progress=progress
            )
            values, lines = _of_groups(found)
    console.summarise(values, lines, as_json, sys.stdout)


def _of_trees(
    trees: list["Tree"], outgroup: str | None, rooted: bool | None
) -> tuple[dict[str, object], dict[str, str]]:
    import oddleaf
    from oddleaf.cli.common.source_trees import each_rooted

    trees = trees if outgroup is None else each_rooted(trees, outgroup)
    result = oddleaf.compare(*trees, rooted=rooted)
    lines = {
        "shared leaves": f"{result.leaves:,}",
        "left out": "{:,} only in A, {:,} only in B".format(*result.left_out),
    }
    for unit, distance, total in (
        ("triplet", result.triplet_distance, result.triplets),
        ("quartet", result.quartet_distance, result.quartets),
    ):
        if distance is not None and total is not None:
            lines[f"{unit} distance"] = (
                f"{distance:,} of {total:,} ({distance / max(1, total):.2%})"
            )
    label, parts = ("rooted RF", "clades") if result.rooted else ("unrooted RF", "splits")
    return asdict(result), lines | {label: f"{result.rf:,} ({parts} in just one of the trees)"}


def _of_groups(found: "GroupComparison") -> tuple[dict[str, object], dict[str, str]]:
    differ = found.p_value <= _LEVEL
    verdict = "The groups differ" if differ else "No difference was shown"
    lines = {
        "result": f"{verdict}: p = {found.p_value:.3g}, by {found.permutations:,} permutations",
        "participants": "{:,} and {:,}".format(*found.participants),
    }
    if differ:
        most = (f"{own.item} (p = {own.p_value:.2g})" for own in found.items[:5])
        clear = (own.item for own in found.items if own.p_value <= _LEVEL)
        lines["differ most"] = ", ".join(most)
        lines["differ at 5%"] = some(clear, 12) or "no single item, allowing for their number"
    return asdict(found) | {"items": [own._asdict() for own in found.items]}, lines
