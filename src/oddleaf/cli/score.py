"""`oddleaf score`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli import console
from oddleaf.cli.options import Columns, Json, Model, NamesFile


def score(
    model: Model,
    answers: Annotated[
        Path, Argument(metavar="ANSWERS", help="A table of answers that the fit has not seen.")
    ],
    names: NamesFile = None,
    columns: Columns = None,
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Leave out rows about items that the tree lacks.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Measure how well a tree predicts held-out answers."""
    from oddleaf.formats.names import read_names
    from oddleaf.formats.trees import read_tree
    from oddleaf.formats.triplets import read_triplets

    tree = read_tree(model)
    rows = read_triplets(answers, columns=columns, names=read_names(names) if names else None)
    known = (tree.names.find(rows.names)[rows.rows] >= 0).all(axis=1)
    result = tree.evaluate(rows[known] if skip_unknown and known.any() else rows)
    skipped = len(rows) - result.rows
    lines = {
        "accuracy": f"{result.accuracy:.1%}; chance is {result.chance:.1%}",
        "rows": f"{result.rows:,}" + (f", and {skipped:,} left out as unknown" if skipped else ""),
        "ties": f"{result.ties:.1%} of questions are left open, and earn a fair guess",
    }
    console.summarise(asdict(result) | {"skipped": skipped}, lines, as_json, sys.stdout)
