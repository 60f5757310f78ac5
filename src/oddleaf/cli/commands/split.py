"""`oddleaf split`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console
from oddleaf.cli.common.options import (
    Breakpoint,
    Folds,
    Json,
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
from oddleaf.errors import InputError


def split(
    tree: Phylogeny,
    goal: Annotated[
        str,
        Option(
            metavar="G", help="same-population (mixed), or new-lineage (whole clades held out)."
        ),
    ],
    table: Annotated[
        Path | None, Argument(metavar="TABLE", help="The tips to use; by default all.")
    ] = None,
    folds: Folds = 5,
    stratify: Annotated[
        bool, Option("--stratify", help="Spread the labels of TABLE evenly.")
    ] = False,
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
    """Make folds that test the same population, or new lineages."""
    import numpy as np
    import polars as pl

    from oddleaf.audit.folds.make import make_folds, matched_in_folds
    from oddleaf.audit.tips.measurements import strata
    from oddleaf.cli.common.tip_inputs import listed_tips, read_labelled, read_phylogeny
    from oddleaf.formats.tables.writing import write_table

    if table is None and (stratify or columns or where or sheet):
        raise InputError("--stratify, --columns, --where and --sheet need a TABLE, after TREE")
    if breakpoint is not None and not stratify:
        raise InputError("--breakpoint goes with --stratify")
    target = console.destination(output, [tree, table, names], "table")
    console.require_file_for_json(target, as_json)
    with console.progress_bar("Splitting", target):
        phylogeny = read_phylogeny(tree, min_support, tip_pattern, names)
        ids, labels = list(phylogeny.names), None
        if table:
            tips = read_labelled(table, phylogeny, columns, where, sheet, breakpoint)
            ids, labels = listed_tips(tips, phylogeny, stratify)
        labels = labels and strata(labels, folds)
        fold = make_folds(
            phylogeny, goal, folds, ids=ids, stratify=labels, min_length=min_length, seed=seed
        )
        write_table(target, ["id", "fold"], [pl.Series(ids), pl.Series(fold + 1).cast(pl.String)])
        matched = matched_in_folds(phylogeny, ids, fold, min_length)
    sizes = np.bincount(fold).tolist()
    values: dict[str, object] = {
        "tips": len(fold),
        "goal": goal,
        "sizes": sizes,
        "matched": matched,
    }
    lines = {
        "tips": f"{len(fold):,}",
        "fold sizes": ", ".join(f"{size:,}" for size in sizes[:10]) + ", ..." * (folds > 10),
        "matched": f"{matched:,} ({matched / len(fold):.1%}) when their fold is tested",
    }
    if labels is not None:
        classes, code = np.unique(labels, return_inverse=True)
        tally = np.zeros((len(classes), folds), int)
        np.add.at(tally, (code, fold), 1)
        values["labels"] = dict(zip(classes.tolist(), tally.tolist(), strict=True))
        for name, counts in list(zip(classes.tolist(), tally, strict=True))[:10]:
            lines[f"label {name!r}"] = f"{counts.min():,} to {counts.max():,} in a fold"
    console.summarise(values, lines, as_json, console.beside(target))
