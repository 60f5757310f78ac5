"""`oddleaf export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console, options
from oddleaf.errors import InputError, note


def export(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT", help="A model or a tree; or tables of answers, or a store."),
    ],
    collapse: options.Collapse = None,
    clusters: Annotated[
        int | None, Option(metavar="K", help="Write id,cluster for this many clusters instead.")
    ] = None,
    min_size: Annotated[
        int, Option(metavar="N", help="With --clusters: smaller groups that split off are none.")
    ] = 1,
    similarity: Annotated[
        bool, Option("--similarity", help="Write a forest's matrix of similarities instead.")
    ] = False,
    output: options.Output = None,
    names: options.NamesFile = None,
    columns: options.Columns = None,
    where: options.Where = None,
    sheet: options.Sheet = None,
) -> None:
    """Write a model's tree, clusters or similarities; or answers as they were understood.

    Given tables of answers, or a store of `collect`, it writes plain CSV.
    """
    import polars as pl

    import oddleaf
    from oddleaf.cli.common.inputs import named_model, read_answers, read_named
    from oddleaf.cli.common.outputs import without_weak_clades
    from oddleaf.formats.answers.study_store import export_store, is_store
    from oddleaf.formats.files.many import files_in
    from oddleaf.formats.files.reading import Loaded
    from oddleaf.formats.models.model_file import ENDING
    from oddleaf.formats.tables.writing import write_table
    from oddleaf.formats.trees.tree_files import holds_trees, write_tree

    if (collapse is not None) + (clusters is not None) + similarity > 1:
        raise InputError("give just one of --collapse, --clusters and --similarity")
    as_table, (first, *more) = similarity or clusters is not None, inputs
    of_a_tree, of_answers = as_table or collapse is not None, bool(columns or where or sheet)
    if is_store(first) and not more:
        if of_a_tree or of_answers or names:
            raise InputError("a store holds named answers, and no tree; export it with no option")
        return export_store(first, console.destination(output, inputs, "table"))
    model = None if more or files_in(first) else Loaded(first, may_be_model=True)
    if not (model and (model.is_model or first.suffix == ENDING or holds_trees(model))):
        target = console.destination(output, [*inputs, names], "table")
        answers = read_answers(
            [model] if model else inputs, read_named(names), columns, where, sheet
        )
        if of_a_tree:
            raise InputError("--collapse, --clusters and --similarity need a tree; fit one first")
        return oddleaf.write_triplets(answers, target)
    if of_answers:
        raise InputError("--columns, --where and --sheet go with answers, and this is a tree")
    target = console.destination(output, [first, names], "table" if as_table else "tree")
    tree = named_model(model, read_named(names))
    ids = pl.Series(list(tree.names))
    if clusters is not None:
        numbers = pl.Series(tree.cut(clusters, min_size) + 1).cast(pl.String).replace("0", "")
        if clusters > 1 and min_size == 1 and max(numbers.unique_counts()) > 0.8 * len(ids):
            note("one cluster holds most items; --min-size N passes over the small groups")
        write_table(target, ["id", "cluster"], [ids, numbers])
    elif not similarity:
        write_tree(without_weak_clades(tree, collapse), target)
    elif isinstance(tree, oddleaf.Forest):
        cells = [pl.Series(row).round(4).cast(pl.String) for row in tree.similarity()]
        write_table(target, ["id", *tree.names], [ids, *cells])
    else:
        raise InputError("only a forest has similarities; fit with --method forest", tree.where)
