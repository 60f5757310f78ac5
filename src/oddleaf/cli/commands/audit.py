"""`oddleaf audit`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console
from oddleaf.cli.common.options import (
    Breakpoint,
    Confidence,
    Fans,
    Hypotheses,
    Json,
    MinLength,
    MinSupport,
    Page,
    Phylogeny,
    Sheet,
    TestValues,
    TipColumns,
    TipNames,
    TipPattern,
    TrainValues,
    VcDimension,
    Where,
)
from oddleaf.errors import InputError


def audit(
    tree: Phylogeny,
    table: Annotated[
        Path,
        Argument(
            metavar="TABLE", help="Columns id, split (or fold), and perhaps label, prediction."
        ),
    ],
    hypotheses: Hypotheses = None,
    rule_size: Annotated[
        int | None, Option(metavar="J", help="The class is the rules of at most J features...")
    ] = None,
    features: Annotated[
        int | None, Option(metavar="P", help="...out of P yes-or-no features.")
    ] = None,
    rule_form: Annotated[
        str | None, Option(metavar="F", help="Which such rules: any (default), or and-or.")
    ] = None,
    vc_dimension: VcDimension = None,
    confidence: Confidence = 0.95,
    random_split: Annotated[
        bool, Option("--random-split", help="The test tips were drawn uniformly at random.")
    ] = False,
    test: TestValues = None,
    train: TrainValues = None,
    dates: Annotated[
        str | None,
        Option(
            metavar="FROM", help="A column, three as in year,month,day, a file id,date, or none."
        ),
    ] = None,
    date_window: Annotated[
        float | None, Option(metavar="YEARS", help="The most that they may differ; by default 1.")
    ] = None,
    fans: Fans = False,
    min_length: MinLength = None,
    min_support: MinSupport = None,
    columns: TipColumns = None,
    where: Where = None,
    sheet: Sheet = None,
    breakpoint: Breakpoint = None,
    tip_pattern: TipPattern = None,
    names: TipNames = None,
    output: Page = None,
    tip_table: Annotated[
        Path | None, Option(metavar="FILE", help="Write each tip's partner and error, as CSV.")
    ] = None,
    itol: Annotated[Path | None, Option(metavar="FILE", help="Write an iTOL colour strip.")] = None,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Draw split and matching: .png, .svg or .pdf.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say what a train/test split on a phylogeny guarantees."""
    from oddleaf.audit import audit_split
    from oddleaf.cli.common.hypothesis_options import stated_class
    from oddleaf.cli.common.tip_inputs import (
        dates_from,
        note_unused,
        read_labelled,
        read_phylogeny,
        split_column,
    )
    from oddleaf.report.tips import audit as outputs

    stated = stated_class(hypotheses, rule_size, features, rule_form)
    targets = console.destinations(report=output, table=tip_table, annotation=itol, picture=picture)
    beside = "-" if "-" in targets.values() else ""
    console.require_file_for_json(beside, as_json)
    with console.progress_bar("Auditing", beside):
        phylogeny = read_phylogeny(tree, min_support, tip_pattern, names)
        tips = read_labelled(table, phylogeny, columns, where, sheet, breakpoint)
        split, test = split_column(tips, test, train)
        years = dates_from(dates, tips, phylogeny)
        if date_window is not None and years is None:
            raise InputError("--date-window needs dates that differ; give them with --dates")
        if fans and years is not None:
            raise InputError("--fans cannot be combined with dates; drop it, or give --dates none")
        note_unused(tips)
        with tips.locating():
            found = audit_split(
                phylogeny,
                tips.ids,
                split,
                labels=tips.cells("label"),
                predictions=tips.cells("prediction"),
                test=test,
                train=train,
                hypotheses=stated,
                vc_dimension=vc_dimension,
                confidence=confidence,
                random_split=random_split,
                dates=years,
                date_window=1.0 if date_window is None else date_window,
                fans=fans,
                min_length=min_length,
            )
        outputs.write(found, targets)
    print(json.dumps(found.to_dict()) if as_json else found, file=console.beside(beside))
