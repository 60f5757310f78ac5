"""`oddleaf report`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console, extras, options


def report(
    model: options.Model,
    output: Annotated[
        Path,
        Option("-o", "--output", metavar="FILE", help="A page (.html), or .svg, .png or .pdf."),
    ],
    answers: Annotated[
        Path | None,
        Argument(
            metavar="ANSWERS",
            help="Held-out answers, those that MODEL learned from, or source trees.",
        ),
    ] = None,
    repeats: Annotated[
        Path | None, Option(metavar="FILE", help="Repeated questions, for the noise ceiling.")
    ] = None,
    tree_only: Annotated[
        bool, Option("--tree-only", help="Leave out the comparisons, which take several fits.")
    ] = False,
    title: options.Title = None,
    outgroup: options.Outgroup = None,
    min_support: options.MinSupport = None,
    support_field: options.SupportField = None,
    rooted: options.Rooted = None,
    species: options.Species = None,
    species_pattern: options.SpeciesPattern = None,
    names: options.NamesFile = None,
    columns: options.Columns = None,
    where: options.Where = None,
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Show the tree, its support, and how well it agrees with answers or source trees."""
    from oddleaf.cli.common.inputs import named_model, read_answers, read_inputs, read_named
    from oddleaf.cli.common.source_trees import TreeOptions
    from oddleaf.core.sources.gather import gather
    from oddleaf.parallel.workers import Workers
    from oddleaf.report import trust
    from oddleaf.report.assess import record
    from oddleaf.report.sources import about_sources, how_taken, source_values
    from oddleaf.report.writing import write_report

    target = console.destination(output, "report")
    how = TreeOptions(False, outgroup, min_support, support_field, rooted, species, species_pattern)
    with extras.cluster(scheduler), console.progress_bar("Comparing") as progress:
        named, workers = read_named(names), Workers(threads, progress)
        tree = named_model(model, named)
        data = read_inputs([answers], named, columns, where, sheet, None, how) if answers else []
        given = gather(data, rooted=rooted, judged=tree) if data else None
        repeated = read_answers([repeats], named, columns, where, sheet) if repeats else None
        tree, judged, found = write_report(
            tree, target, given, repeated, tree_only, title or model.name, seed, workers
        )
    values, lines = {"items": tree.n_leaves} | record(found), {"report": target}
    if judged:
        values |= source_values(tree, *judged) if as_json else {}
        lines |= {"source trees": how_taken(judged.sources)} | about_sources(tree, *judged)
    if tree.supports is not None and not judged:
        lines["support"] = trust.headline(tree)
    if found:
        last = found.curve[-1]
        if found.model is not None:
            lines["this model"] = found.headline
        refits = f"one tree {last.tree:.1%}, forest {last.forest:.1%}, chance {found.chance:.1%}"
        lines |= {"for comparison" if found.model is not None else "accuracy": refits}
        lines |= {"scored on": found.how, "verdict": found.verdict}
        if found.ceiling:
            lines["noise ceiling"] = f"{found.ceiling.majority:.1%}; an estimate, on the high side"
        if found.why_no_participants:
            lines["participants"] = found.why_no_participants
    console.summarise(values, lines, as_json, sys.stdout)
