"""`oddleaf propose`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console, extras, options
from oddleaf.errors import InputError, require_share


def propose(
    questions: Annotated[int, Option(min=1, metavar="N", help="How many questions to write.")],
    inputs: Annotated[
        list[Path] | None, Argument(metavar="ANSWERS", help="All the answers so far.")
    ] = None,
    items: Annotated[
        Path | None, Option(metavar="FILE", help="All the items, if the answers lack some.")
    ] = None,
    features: options.Features = None,
    random_share: options.RandomShare = 0.0,
    output: options.Output = None,
    names: options.NamesFile = None,
    columns: options.Columns = None,
    where: options.Where = None,
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Write the most informative questions to ask next, for any survey platform."""
    import numpy as np
    import polars as pl

    import oddleaf
    from oddleaf.cli.common.inputs import read_answers, read_item_features, read_named
    from oddleaf.core.sampling import three_different
    from oddleaf.formats.lists.items import read_items
    from oddleaf.formats.tables.writing import write_table

    require_share("--random-share", random_share)
    if not inputs and items is None and features is None:
        raise InputError("give the answers so far, or for a first batch --items FILE")
    target = console.destination(output, "table")
    console.require_file_for_json(target, as_json)
    with extras.cluster(scheduler), console.progress_bar("Choosing", target) as progress:
        named = read_named(names)
        answers = read_answers(inputs, named, columns, where, sheet) if inputs else None
        vectors = read_item_features(features, named)
        source = read_items(items) if items else vectors or answers
        listed = source.names if source else None
        # The same seed must not repeat its random questions in a later batch.
        rng = np.random.default_rng([seed, len(answers or ())])
        rows = oddleaf.propose(
            answers,
            questions,
            names=listed,
            features=vectors,
            seed=rng,
            threads=threads,
            progress=progress,
        )
    is_random = np.arange(questions) >= questions - round(random_share * questions)
    rows[is_random] = np.array(listed, object)[
        three_different(len(listed or ()), int(is_random.sum()), rng)
    ]
    order = rng.permutation(questions) if is_random.any() else np.arange(questions)
    cells = [*rows.T, np.where(is_random, "random", "chosen")]
    write_table(
        target, ["a", "b", "c", "drawn"], [pl.Series(column[order].tolist()) for column in cells]
    )
    if as_json:
        drawn = {"questions": questions, "random": int(is_random.sum())}
        print(json.dumps({"items": len(listed or ())} | drawn))
