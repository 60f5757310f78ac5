"""`oddleaf validate`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console
from oddleaf.cli.common.options import (
    Breakpoint,
    Confidence,
    Folds,
    Json,
    MinDistance,
    MinLength,
    MinSupport,
    Page,
    Phylogeny,
    Scheduler,
    Seed,
    Sheet,
    TestValues,
    Threads,
    TipColumns,
    TipNames,
    TipPattern,
    TrainValues,
    Where,
)
from oddleaf.errors import InputError, note

_READING = 0.2  # of the progress bar


def validate(
    tree: Phylogeny,
    table: Annotated[Path, Argument(metavar="TABLE", help="The tips' ids and labels.")],
    features: Annotated[
        Path | None,
        Argument(metavar="FEATURES", help="Rtab, pyseer's k-mers, a table, .npy, .npz or .mtx."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column to predict; by default label.")
    ] = None,
    positive: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="The positive class, against all others; may repeat."),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="M", help="rules (default), logistic or forest.")
    ] = None,
    folds: Folds = 5,
    lineages: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Keep these whole; by default the column lineage, or none."),
    ] = None,
    min_distance: MinDistance = None,
    dates: Annotated[
        str | None,
        Option(metavar="FROM", help="Add folds that train on the past: a column, or a file."),
    ] = None,
    split: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Your own folds, id,fold; may repeat.")
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Held-out id,prediction,score, for each --split."),
    ] = None,
    test: TestValues = None,
    train: TrainValues = None,
    confidence: Confidence = 0.95,
    min_length: MinLength = None,
    min_support: MinSupport = None,
    columns: TipColumns = None,
    where: Where = None,
    sheet: Sheet = None,
    breakpoint: Breakpoint = None,
    tip_pattern: TipPattern = None,
    names: TipNames = None,
    output: Page = None,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the page's figures: .png, .svg or .pdf.")
    ] = None,
    tip_table: Annotated[
        Path | None, Option(metavar="FILE", help="Write each tip's folds and predictions, as CSV.")
    ] = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Say whether a classifier has learned the label, or only kinship."""
    import oddleaf.audit
    from oddleaf.cli.common import tip_inputs
    from oddleaf.cli.common.extras import cluster
    from oddleaf.cli.common.validation_inputs import features_from, given_columns, read_labels
    from oddleaf.report.tips import validation as outputs

    targets = console.destinations(report=output, picture=picture, table=tip_table)
    beside = "-" if "-" in targets.values() else ""
    console.require_file_for_json(beside, as_json)
    if (features is None) != bool(predictions):
        raise InputError("give either FEATURES to train on, or --predictions FILE")
    with cluster(scheduler), console.progress_bar("Validating", beside) as progress:
        report = progress or (lambda _: None)
        phylogeny = tip_inputs.read_phylogeny(tree, min_support, tip_pattern, names)
        tips = read_labels(table, phylogeny, label, columns, where, sheet, breakpoint)
        if lineages is None and (lineages := tip_inputs.lineage_title(tips)):
            note(f"column {lineages!r} gives the lineages; with --lineages none, clades do")
        groups = (
            tip_inputs.lineages_from(lineages, tips) if lineages not in (None, "none") else None
        )
        years = tip_inputs.dates_from(dates, tips, phylogeny) if dates else None
        given = given_columns(tips, phylogeny, split or [], predictions or [], test)
        matrix = features and features_from(features, tips, lambda done: report(_READING * done))
        with tips.locating():
            found = oddleaf.audit.validate(
                phylogeny,
                tips.ids,
                tips.needed("label"),
                matrix,
                model=model,
                folds=folds,
                lineages=groups,
                min_distance=min_distance,
                dates=years,
                split=given.splits,
                predictions=given.predictions,
                scores=given.scores,
                test=test or None,
                train=train or None,
                label=tips.table.header[tips.roles["label"]] if tips.table.header else None,
                positive=positive or None,
                breakpoint=breakpoint,
                confidence=confidence,
                min_length=min_length,
                seed=seed,
                threads=threads,
                progress=lambda done: report(_READING + (1 - _READING) * done),
            )
        found = replace(found, _where=tuple(where or ()))
        outputs.write(found, targets)
    print(json.dumps(found.to_dict()) if as_json else found, file=console.beside(beside))
