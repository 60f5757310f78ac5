"""`oddleaf split`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console
from oddleaf.cli.common.options import (
    Breakpoint,
    Folds,
    Json,
    MinDistance,
    MinLength,
    MinSupport,
    Output,
    Phylogeny,
    Seed,
    Sheet,
    TipColumns,
    TipNames,
    TipPattern,
    Where,
)
from oddleaf.errors import InputError, argument, note


def split(
    tree: Phylogeny,
    goal: Annotated[
        str,
        Option(metavar="G", help="same-population (mixed), new-lineage, or later-dates."),
    ],
    table: Annotated[
        Path | None, Argument(metavar="TABLE", help="The tips to use; by default all.")
    ] = None,
    folds: Folds = 5,
    stratify: Annotated[
        bool, Option("--stratify", help="Spread the labels of TABLE evenly.")
    ] = False,
    lineages: Annotated[
        str | None, Option(metavar="COLUMN", help="For new lineages: keep each of these whole.")
    ] = None,
    min_distance: MinDistance = None,
    dates: Annotated[
        str | None, Option(metavar="FROM", help="For later dates: a column, or a file id,date.")
    ] = None,
    min_length: MinLength = None,
    min_support: MinSupport = None,
    columns: TipColumns = None,
    where: Where = None,
    sheet: Sheet = None,
    breakpoint: Breakpoint = None,
    tip_pattern: TipPattern = None,
    names: TipNames = None,
    output: Output = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Make folds that test the same population, new lineages, or later dates."""
    from dataclasses import asdict

    import numpy as np
    import polars as pl

    from oddleaf.audit.folds.make import APART, LATER, make_folds, reached, sides_by_leaf
    from oddleaf.audit.tips.measurements import strata
    from oddleaf.audit.tips.split_column import UNUSED
    from oddleaf.cli.common.tip_inputs import (
        by_id,
        dates_from,
        lineage_title,
        lineages_from,
        listed_tips,
        read_labelled,
        read_phylogeny,
    )
    from oddleaf.formats.tables.writing import write_table

    if table is None and (stratify or lineages or dates or columns or where or sheet):
        options = "--stratify, --lineages, --dates, --columns, --where and --sheet"
        raise InputError(f"{options} need a TABLE, after TREE")
    if breakpoint is not None and not stratify:
        raise InputError("--breakpoint goes with --stratify")
    target = console.destination(output, "table")
    console.require_file_for_json(target, as_json)
    with console.progress_bar("Splitting", target):
        phylogeny = read_phylogeny(tree, min_support, tip_pattern, names)
        ids, labels, groups, years = list(phylogeny.names), None, None, None
        if table:
            tips = read_labelled(table, phylogeny, columns, where, sheet, breakpoint)
            ids, labels = listed_tips(tips, phylogeny, stratify)
            if lineages:
                groups = by_id(tips, phylogeny, ids, "lineages", lineages_from(lineages, tips))
            elif goal == APART and (title := lineage_title(tips)):
                how = argument("lineages", title)
                note(f"these folds may cut the lineages of the table; {how} keeps each whole")
            if dates or goal == LATER:
                cells = dates_from(dates, tips, phylogeny) if dates else tips.cells("date")
                years = by_id(tips, phylogeny, ids, "dates", cells) if cells else None
        labels = labels and strata(labels, folds)
        fold = make_folds(
            phylogeny,
            goal,
            folds,
            ids=ids,
            stratify=labels,
            lineages=groups,
            min_distance=min_distance,
            dates=years,
            min_length=min_length,
            seed=seed,
        )
        numbers = pl.Series(fold + 1).cast(pl.String)
        written = "period" + numbers if goal == LATER else numbers
        rows = [own.filter(fold != UNUSED) for own in (pl.Series(ids), written)]
        write_table(target, ["id", "fold"], rows)
        sides = sides_by_leaf(phylogeny, ids if table else phylogeny.names, fold, goal)
        matched, distance = reached(phylogeny, sides, min_length)
    sizes = np.bincount(fold[fold >= 0]).tolist()
    values: dict[str, object] = {
        "tips": len(rows[0]),
        "goal": goal,
        "sizes": sizes,
        "matched": matched,
        "distance": asdict(distance),
    }
    lines = {
        "tips": f"{len(rows[0]):,}",
        "fold sizes": ", ".join(f"{size:,}" for size in sizes[:10]) + ", ..." * (folds > 10),
        "matched": f"{matched:,} ({matched / sum(sizes):.1%}) when their fold is tested",
        "nearest train tip": str(distance),
    }
    if labels is not None:
        classes, code = np.unique(labels, return_inverse=True)
        tally = np.zeros((len(classes), folds), int)
        np.add.at(tally, (code, fold), 1)
        values["labels"] = dict(zip(classes.tolist(), tally.tolist(), strict=True))
        for name, counts in list(zip(classes.tolist(), tally, strict=True))[:10]:
            lines[f"label {name!r}"] = f"{counts.min():,} to {counts.max():,} in a fold"
    console.summarise(values, lines, as_json, console.beside(target))
