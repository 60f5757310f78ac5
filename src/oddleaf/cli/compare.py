"""`oddleaf compare`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from oddleaf.cli import console
from oddleaf.cli.options import Json, Outgroup


def compare(
    first: Annotated[Path, Argument(metavar="A", help="A tree or a model file.")],
    second: Annotated[Path, Argument(metavar="B", help="Another.")],
    outgroup: Outgroup = None,
    as_json: Json = False,
) -> None:
    """Measure the triplet and RF distances of two rooted trees."""
    import oddleaf
    from oddleaf.cli.inputs import rooted
    from oddleaf.core.edit import note_unrooted
    from oddleaf.formats.model import read_model

    with console.progress_bar("Comparing"):
        trees = [read_model(first), read_model(second)]
        trees = trees if outgroup is None else rooted(trees, outgroup)
        note_unrooted(trees)
        result = oddleaf.compare(*trees)
    share = result.triplet_distance / max(1, result.triplets)
    lines = {
        "shared leaves": f"{result.leaves:,}",
        "left out": "{:,} only in A, {:,} only in B".format(*result.left_out),
        "triplet distance": f"{result.triplet_distance:,} of {result.triplets:,} ({share:.2%})",
        "rooted RF": f"{result.rf:,} (clades in just one of the trees)",
    }
    console.summarise(asdict(result), lines, as_json, sys.stdout)
