"""`oddleaf export`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddleaf.cli.common import console, options
from oddleaf.errors import InputError, note, some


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
        bool, Option("--similarity", help="Write the chance that two items are the closest pair.")
    ] = False,
    coordinates: Annotated[
        bool, Option("--coordinates", help="Write an embedding's point for each item instead.")
    ] = False,
    participants: Annotated[
        bool, Option("--participants", help="Write a store's list for paying, with platforms' ids.")
    ] = False,
    output: options.Output = None,
    names: options.NamesFile = None,
    columns: options.Columns = None,
    where: options.Where = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Write a model's tree, clusters, similarities or points; or answers as they were understood.

    Given tables of answers, or a store of `collect`, it writes plain CSV.
    """
    import polars as pl

    import oddleaf
    from oddleaf.cli.common.inputs import model_or_answers, read_named
    from oddleaf.cli.common.outputs import without_weak_clades
    from oddleaf.formats.answers.answer_files import unused_titles
    from oddleaf.formats.answers.study_store import is_store
    from oddleaf.formats.answers.study_tables import export_participants, export_store
    from oddleaf.formats.lists.item_features import write_matrix
    from oddleaf.formats.tables.writing import write_table
    from oddleaf.formats.trees.tree_files import write_tree

    asked = (collapse is not None) + (clusters is not None) + similarity + coordinates
    if asked > 1:
        raise InputError("give just one of --collapse, --clusters, --similarity and --coordinates")
    console.require_file_for_json(str(output or "-"), as_json)

    def target(content: str) -> str:
        return console.destination(output, content)

    def summarise(content: str, **counts: int) -> None:
        if as_json:
            print(json.dumps({"content": content} | counts))

    if len(inputs) == 1 and is_store(inputs[0]):
        if asked or columns or sheet or names or (participants and where):
            raise InputError("a store holds named answers; it takes --where, or --participants")
        if participants:
            return summarise("participants", rows=export_participants(inputs[0], target("table")))
        return summarise("store", rows=export_store(inputs[0], target("table"), where))
    if participants:
        raise InputError("--participants goes with one store of `collect`")
    with unused_titles() as unused:
        given = model_or_answers(inputs, read_named(names), columns, where, sheet)
    items = len(given.names)
    if isinstance(given, oddleaf.Triplets):
        if asked:
            raise InputError("these are answers, and that option needs a tree; fit one first")
        oddleaf.write_triplets(given, target("table"))
        if unused:
            how = "to choose rows by them, use --where or --group on the original table"
            note(f"other columns are not written: {some(dict.fromkeys(unused), 12)}; {how}")
        summarise("answers", items=items, rows=len(given))
    elif clusters is not None:
        cut = given.cut(clusters, min_size)
        numbers = pl.Series(cut + 1).cast(pl.String).replace("0", "")
        if clusters > 1 and min_size == 1 and max(numbers.unique_counts()) > 0.8 * len(numbers):
            note("one cluster holds most items; --min-size N passes over the small groups")
        write_table(target("table"), ["id", "cluster"], [pl.Series(list(given.names)), numbers])
        summarise("clusters", items=items, clusters=int(cut.max()) + 1)
    elif similarity:
        write_matrix(target("matrix"), given.similarity().round(4), given.names, given.names)
        summarise("similarity", items=items)
    elif not coordinates:
        tree = without_weak_clades(given, collapse)
        write_tree(tree, target("tree"))
        summarise("tree", items=items, clades=max(0, len(tree.parent) - items - 1))
    elif isinstance(given, oddleaf.Embedding):
        titles = [f"x{number + 1}" for number in range(given.coordinates.shape[1])]
        write_matrix(target("matrix"), given.coordinates, given.names, titles)
        summarise("coordinates", items=items, dimensions=len(titles))
    else:
        raise InputError("only an embedding has points; fit with --method embedding", given.where)
