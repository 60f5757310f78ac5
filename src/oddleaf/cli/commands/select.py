"""`oddleaf select`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from oddleaf.cli.common import console
from oddleaf.cli.common.options import (
    Breakpoint,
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


def select(
    tree: Phylogeny,
    budget: Annotated[int, Option(min=1, metavar="N", help="How many tips can be labelled.")],
    have: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The tips labelled already; may repeat.")
    ] = None,
    targets: Annotated[
        Path | None, Option(metavar="FILE", help="The tips to cover; by default all others.")
    ] = None,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="The tips that can be labelled; by default any.")
    ] = None,
    matchings: Annotated[
        int | None,
        Option(min=1, metavar="R", help="How many others a labelled tip may stand for."),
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
    """Choose which tips to label next, to cover the most others."""
    from dataclasses import asdict

    import numpy as np
    import polars as pl

    import oddleaf.audit
    from oddleaf.cli.common.tip_inputs import SeveralTables, read_phylogeny
    from oddleaf.formats.tables.writing import write_table

    target = console.destination(output, "table")
    with console.progress_bar("Selecting", target):
        phylogeny = read_phylogeny(tree, min_support, tip_pattern, names)
        tables = SeveralTables(phylogeny, where, sheet)
        known = [tip for path in have or () for tip in tables.labelled(path, columns, breakpoint)]
        wanted, allowed = tables.listed(targets), tables.listed(candidates)
        tables.require_options_used()
        chosen = oddleaf.audit.select(
            phylogeny,
            known,
            budget,
            targets=wanted,
            candidates=allowed,
            matchings=matchings,
            min_length=min_length,
            seed=seed,
        )
    if target != "-" or not as_json:
        covered = chosen.covered_before + np.cumsum(chosen.gains, dtype=int)
        cells = (
            chosen.tips,
            chosen.gains,
            covered,
            [f"{mean:.1f}" for mean in chosen.random_covered],
        )
        texts = [pl.Series(column).cast(pl.String) for column in cells]
        write_table(target, ["id", "gain", "covered", "random_covered"], texts)
    random = [chosen.covered_before, *chosen.random_covered][-1]
    spare = (
        "" if len(chosen.tips) == budget else f" of {budget:,}; no other candidate adds anything"
    )
    lines = {
        "chosen": f"{len(chosen.tips):,}{spare}",
        "targets": f"{chosen.targets:,}",
        "matchings": f"{chosen.matchings:,} (a labelled tip covers at most so many others)",
        "covered before": f"{chosen.covered_before:,}",
        "covered after": f"{chosen.covered:,} ({chosen.covered / chosen.targets:.1%})",
        "at random": f"{random:,.0f} ({random / chosen.targets:.1%}), the mean of 20 draws",
    }
    values = asdict(chosen) | {"covered": chosen.covered}
    console.summarise(values, lines, as_json, console.beside("" if as_json else target))
