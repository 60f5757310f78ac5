"""Reading the inputs of `audit`, `split` and `select`: a phylogeny, and lists of its tips."""

import re
from pathlib import Path

from oddleaf.audit.tips.join import Join, blanked, coded, is_missing, same_value, years_of
from oddleaf.cli.common.inputs import collapsed
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, Location, count, note, quoted, some
from oddleaf.formats.files.reading import Loaded
from oddleaf.formats.lists.tips import TipTable, read_tips
from oddleaf.formats.trees.tree_files import read_tree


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
        join.note_unknown_ids(f"of {tips.table.file}")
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
    ids, labels = tips.ids, tips.likely("label")
    with tips.locating():
        Join(tree.names, ids)
    known = [name for row, name in enumerate(ids) if not (labels and is_missing(labels[row]))]
    if len(known) < len(ids):
        note(f"taken as not yet labelled: {count(len(ids) - len(known), 'tip')} with no label")
    return known


def dates_from(source: str | None, tips: TipTable, tree: Tree) -> list[object] | None:
    """A date for each row of the table, from one of its columns or from another file.

    By default they come from the table's column of dates, if those differ: the certificate is not
    proved for tips from different times.
    """
    if source is None:
        if "date" not in tips.roles or len(set(blanked(tips.needed("date"))) - {""}) < 2:
            return None
        title = tips.table.title(tips.roles["date"])
        note(f"only tips of about one date are paired, by column {title}; --dates none ignores it")
        return list(tips.needed("date"))
    if source == "none":
        return None
    column = tips.titled(source)
    if column is not None:
        tips.roles["date"] = column
        return tips.table.column(column).to_list()
    if not Path(source).exists():
        cause = f"--dates {quoted(source)} is no file, and no column"
        raise InputError(f"{cause} among {some(tips.table.first_row, 12)}; check its spelling")
    dated = read_tips(source, tree.names)
    with dated.locating():
        years = years_of(Join(tree.names, dated.ids), dated.needed("date"))
    return years[tree.names.find(tips.ids)].tolist()


def split_column(
    tips: TipTable, test: list[str] | None, train: list[str] | None
) -> tuple[list[str], list[str] | None]:
    """The column that holds the split, and the values in it that mark test tips."""
    if (
        test
        and "split" not in tips.stated
        and tips.roles.get("split") not in (holding := _holding(tips, test[0]))
    ):
        if len(holding) > 1:
            titles = ", ".join(map(tips.table.title, holding))
            cause = f"the columns {titles} each hold {quoted(test[0])}"
            raise InputError(
                f"{cause}; pick one with --columns split=TITLE", Location(tips.table.file)
            )
        for column in holding:
            tips.roles["split"] = column
            note(f"column {tips.table.title(column)} is taken as the split")
    cells = tips.needed("split")
    side = re.search("train|test", tips.table.title(tips.roles["split"]).lower())
    flags = {same_value(cell) for cell in set(blanked(cells))} - {""}
    if side and not (test or train) and flags in ({"0", "1"}, {"no", "yes"}):
        test = [max(flags) if side[0] == "test" else min(flags)]
        note(f"in column {tips.table.title(tips.roles['split'])}, {test[0]!r} marks the test tips")
    return cells, test


def _holding(tips: TipTable, value: str) -> list[int]:
    """The columns that hold a value, and play no other part."""
    taken = {column for role, column in tips.roles.items() if role not in ("split", "date")}
    return [
        place
        for place in range(tips.table.width)
        if place not in taken and same_value(value) in map(same_value, tips.table.distinct([place]))
    ]


def note_unused(tips: TipTable) -> None:
    """Point out columns that could change the certificate."""
    header, where = tips.table.header or [], Location(tips.table.file)
    unused = [title for i, title in enumerate(header) if title and i not in tips.roles.values()]
    if unused and not ("label" in tips.roles and "prediction" in tips.roles):
        how = "--columns label=TITLE,prediction=TITLE names labels and predictions"
        note(f"passed over the columns {some(unused)}; {how}", where)
