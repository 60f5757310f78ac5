"""Reading the inputs of `audit`, `split` and `select`: a phylogeny, and lists of its tips."""

from pathlib import Path

from oddleaf.audit.ids import Join, coded, is_missing
from oddleaf.cli.inputs import collapsed
from oddleaf.core.tree import Tree
from oddleaf.errors import count, note
from oddleaf.formats.files import Loaded
from oddleaf.formats.tips import read_tips
from oddleaf.formats.trees import read_tree


def read_phylogeny(path: Path, min_support: float | None) -> Tree:
    """The file's one tree, collapsed as --min-support says."""
    tree = read_tree(path)
    return tree if min_support is None else collapsed([tree], min_support)[0]


def listed_tips(
    path: Path, tree: Tree, columns: str | None = None, labelled: bool = False
) -> tuple[list[str], list[str] | None]:
    """The tree's tips that a file lists, each once and in its order; and if asked, their labels."""
    tips = read_tips(path, tree.names, columns)
    with tips.locating():
        join = Join(tree.names, tips.ids)
        join.note_strangers(f"of {tips.table.file}")
        leaves = list(dict.fromkeys(join.leaf[join.leaf >= 0].tolist()))
        ids = tree.names.array[leaves].tolist()
        if not labelled:
            return ids, None
        column = coded(tips.needed("label"))
        shown = [*column.values, ""]
        return ids, [shown[code] for code in join.by_leaf("labels", column)[leaves]]


def labelled_tips(path: Path, tree: Tree, columns: str | None) -> list[str]:
    """The tips that a file lists, less those whose label is empty. The file may be empty."""
    file = Loaded(path)
    if not file.data.strip():
        return []
    tips = read_tips(file, tree.names, columns)
    ids, labels = tips.ids, tips.cells("label")
    with tips.locating():
        Join(tree.names, ids)
    known = [name for row, name in enumerate(ids) if not (labels and is_missing(labels[row]))]
    if len(known) < len(ids):
        note(f"taken as not yet labelled: {count(len(ids) - len(known), 'tip')} with no label")
    return known
