"""`oddleaf export`."""

from typing import Annotated

from typer import Option

from oddleaf.cli.common import console, options
from oddleaf.errors import InputError, note


def export(
    model: options.Model,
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
) -> None:
    """Write a model's tree as Newick, its flat clusters, or its similarities.

    Given a store of `collect`, it writes the answers as CSV.
    """
    import polars as pl

    import oddleaf
    from oddleaf.cli.common.inputs import named_model, read_named
    from oddleaf.cli.common.outputs import without_weak_clades
    from oddleaf.formats.answers.study_store import export_store, is_store
    from oddleaf.formats.tables.writing import write_table
    from oddleaf.formats.trees.tree_files import write_tree

    if (collapse is not None) + (clusters is not None) + similarity > 1:
        raise InputError("give just one of --collapse, --clusters and --similarity")
    if is_store(model):
        if similarity or (collapse, clusters, names) != (None, None, None):
            raise InputError("a store holds named answers, and no tree; fit it first")
        return export_store(model, console.destination(output, [model], "table"))
    as_table = similarity or clusters is not None
    target = console.destination(output, [model, names], "table" if as_table else "tree")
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
