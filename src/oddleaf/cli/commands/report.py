"""`oddleaf report`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console, extras, options
from oddleaf.errors import InputError, Location

_MOST_ITEMS = 20_000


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
    from oddleaf.cli.common.source_trees import TreeOptions, to_judge
    from oddleaf.core.fitted import as_fitted
    from oddleaf.core.sources.judge import support_in
    from oddleaf.formats.files.writing import writing
    from oddleaf.learn.supertree.drop_clades import with_counts, with_source_supports
    from oddleaf.parallel.workers import Workers
    from oddleaf.report import trust
    from oddleaf.report.assess import assess, record
    from oddleaf.report.figures import save
    from oddleaf.report.page import page
    from oddleaf.report.poster import draw_poster
    from oddleaf.report.sources import Judged, about_sources

    target = console.destination(output, [model, answers, repeats, names, species], "report")
    if tree_only and (answers or repeats):
        raise InputError("--tree-only uses no answers; leave out one or the other")
    with extras.cluster(scheduler), console.progress_bar("Comparing") as progress:
        named = read_named(names)
        tree = as_fitted(named_model(model, named))
        if tree.n_leaves > _MOST_ITEMS:
            cause = f"a report takes up to {_MOST_ITEMS:,} items, not {tree.n_leaves:,}"
            raise InputError(f"{cause}; view the Newick in a tree viewer", Location(str(model)))
        how = TreeOptions(
            False, outgroup, min_support, support_field, rooted, species, species_pattern
        )
        data = read_inputs([answers], named, columns, where, sheet, None, how) if answers else []
        given, judged, found = to_judge(tree, data, how) if data else None, None, None
        if given and given.trees:
            if repeats:
                raise InputError("--repeats goes with answers, and these are source trees")
            judged = Judged(given, support_in(tree, given))
            tree = with_counts(tree, judged.support)
            if tree.supports is None:
                tree = with_source_supports(tree, given)
        elif not tree_only:
            repeated = read_answers([repeats], named, columns, where, sheet) if repeats else None
            found = assess(
                tree, given.rows if given else None, repeated, seed, Workers(threads, progress)
            )
        if output.suffix.lower() == ".html":
            with writing(target) as stream:
                stream.write(page(tree, title or model.name, found, judged=judged).encode())
        else:
            save(lambda: draw_poster(tree, title or model.name, found), target)
    lines = {"report": target} | (about_sources(tree, *judged) if judged else {})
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
    console.summarise({"items": tree.n_leaves} | record(found), lines, as_json, sys.stdout)
