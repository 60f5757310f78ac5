"""`oddleaf compare`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from oddleaf.cli.common import console
from oddleaf.cli.common.options import Json, NamesFile, Outgroup


def compare(
    first: Annotated[Path, Argument(metavar="A", help="A tree or a model file.")],
    second: Annotated[Path, Argument(metavar="B", help="Another.")],
    outgroup: Outgroup = None,
    names: NamesFile = None,
    as_json: Json = False,
) -> None:
    """Measure the triplet and RF distances of two rooted trees."""
    import oddleaf
    from oddleaf.cli.common.inputs import named_model, read_named, rooted
    from oddleaf.core.edit import note_unrooted

    with console.progress_bar("Comparing"):
        named = read_named(names)
        trees = [named_model(first, named), named_model(second, named)]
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
