"""`oddleaf matrix`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console, extras, options
from oddleaf.errors import InputError

_RELIABILITY = ("split_half", "split_by", "reliability")


def matrix(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT", help="Tables of answers; or a model or a tree.")
    ],
    output: options.Output = None,
    method: options.Method = "embedding",
    features: options.Features = None,
    bootstrap: Annotated[
        int, Option(metavar="B", help="Write 95% intervals from so many refits beside the output.")
    ] = 0,
    names: options.NamesFile = None,
    columns: options.Columns = None,
    where: options.Where = None,
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Write the dissimilarities of all pairs of items, and measure their reliability.

    The output is a table with names, or a bare matrix if it ends in .npy.
    """
    import oddleaf
    from oddleaf.cli.common.inputs import model_or_answers, read_item_features, read_named
    from oddleaf.formats.lists.item_features import write_matrix

    target = console.destination(output, "matrix")
    console.require_file_for_json(target, as_json)
    if bootstrap and target == "-":
        raise InputError("the intervals go beside the matrix; name its file with -o")
    ends = [Path(target).with_suffix(f".{end}{Path(target).suffix}") for end in ("low", "high")]
    ends = [Path(console.destination(end, "matrix")) for end in ends if bootstrap]
    with extras.cluster(scheduler), console.progress_bar("Fitting", target) as progress:
        named = read_named(names)
        given = model_or_answers(inputs, named, columns, where, sheet)
        if isinstance(given, oddleaf.Tree):
            if features or bootstrap:
                raise InputError("--features and --bootstrap need the answers, not a model")
            write_matrix(target, given.dissimilarity().round(6), given.names, given.names)
            if as_json:
                print(json.dumps({"items": list(given.names)} | dict.fromkeys(_RELIABILITY)))
            return
        found = oddleaf.matrix(
            given,
            seed,
            method=method,
            features=read_item_features(features, named),
            bootstrap=bootstrap,
            threads=threads,
            progress=progress,
        )
    items = found.model.names
    for path, own in zip(
        [target, *map(str, ends)], (found.values, found.low, found.high), strict=False
    ):
        assert own is not None
        write_matrix(path, own.round(6), items, items)
    values = {key: getattr(found, key) for key in _RELIABILITY}
    lines = {"items": f"{len(items):,}", "method": found.model.method}
    if found.split_half is not None:
        lines["split half"] = f"r = {found.split_half:.3f} between halves, by {found.split_by}"
        lines["reliability"] = f"{found.reliability:.3f} for all answers, by Spearman and Brown"
    if ends:
        lines["95% intervals"] = f"from {ends[0]} to {ends[1]}"
    console.summarise({"items": list(items)} | values, lines, as_json, console.beside(target))
