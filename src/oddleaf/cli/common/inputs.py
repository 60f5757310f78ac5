"""Reading the inputs of `fit`, `check` and `score`: tables of answers and files of source trees."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from oddleaf.cli.common.source_trees import TreeOptions
from oddleaf.core.edit import renamed
from oddleaf.core.features import Features
from oddleaf.core.sources.gather import scaled
from oddleaf.core.tree import Tree
from oddleaf.core.triplets import Triplets, concatenate
from oddleaf.errors import InputError, note, some
from oddleaf.formats.answers.study_store import is_store
from oddleaf.formats.files.many import files_in
from oddleaf.formats.files.reading import FilePath, Loaded, name_of
from oddleaf.formats.trees.tree_files import holds_trees

Part = Triplets | Tree
_AS_WRITTEN = TreeOptions()
_MANY_FILES = 3  # so many, or numbered ones, are taken for a pattern that the shell has expanded


def read_inputs(
    paths: Sequence[FilePath],
    named: dict[str, str] | None,
    columns: str | None,
    where: list[str] | None,
    sheet: str | None,
    weights: str | None = None,
    how: TreeOptions = _AS_WRITTEN,
) -> list[Part]:
    """Every table and tree in the files, with the trees first and prepared as the options say."""
    read = partial(_read, named=named, columns=columns, where=where, sheet=sheet, how=how)
    files = _read_all(paths, read)
    parts = [part for file in files for part in file]
    if weights is not None:
        parts = list(map(scaled, parts, _factors(weights, [len(file) for file in files])))
    trees = [part for part in parts if isinstance(part, Tree)]
    if (where or sheet) and len(trees) == len(parts):
        raise InputError("--where and --sheet go with tables, and there are none")
    tables = [part for part in parts if isinstance(part, Triplets)]
    return [*how.prepared(trees, beside_tables=bool(tables)), *tables]


def read_answers(
    paths: Sequence[FilePath],
    named: dict[str, str] | None,
    columns: str | None,
    where: list[str] | None = None,
    sheet: str | None = None,
) -> Triplets:
    """The rows of tables, where source trees will not do."""
    parts = read_inputs(paths, named, columns, where, sheet)
    if isinstance(parts[0], Tree):
        raise InputError("this holds trees, where a table of answers is needed", parts[0].where)
    return concatenate([part for part in parts if isinstance(part, Triplets)])


def read_named(names: Path | None) -> dict[str, str] | None:
    """The list given as --names, if any. It may be a pipe, so read it once."""
    if names is None:
        return None
    from oddleaf.formats.lists.id_names import read_names

    return read_names(names)


def _read_all(
    paths: Sequence[FilePath], read: Callable[[FilePath, str | None], Sequence[Part]]
) -> list[Sequence[Part]]:
    """What each file holds, with folders and patterns giving their files."""
    found = [files_in(path) for path in paths]
    files: list[FilePath] = [
        file for path, own in zip(paths, found, strict=True) for file in own or (path,)
    ]
    if len(files) == 1 and not any(found):
        return [read(files[0], None)]
    from oddleaf.formats.answers.answer_files import read_each

    numbered = len({re.sub(r"\d+", "", name_of(file)) for file in files}) == 1
    by_name = any(found) or numbered or len(files) >= _MANY_FILES
    return [own or [] for own in read_each(files, read, by_name)]


def _read(
    path: FilePath,
    participant: str | None,
    named: dict[str, str] | None,
    columns: str | None,
    where: list[str] | None,
    sheet: str | None,
    how: TreeOptions,
) -> Sequence[Part]:
    file = path if is_store(path) else Loaded.once(path)
    if isinstance(file, Loaded) and file.is_text and holds_trees(file):
        return [renamed(tree, named) if named else tree for tree in how.read(file)]
    from oddleaf.formats.answers.answer_files import read_one

    return [read_one(file, participant, columns, named, where, sheet)]


def _factors(text: str, per_file: list[int]) -> list[float]:
    try:
        factors = [float(cell) for cell in text.split(",")]
    except ValueError:
        factors = []
    if len(factors) == len(per_file):
        factors = [f for f, parts in zip(factors, per_file, strict=True) for _ in range(parts)]
    if len(factors) != sum(per_file) or not all(0 <= f < float("inf") for f in factors):
        raise InputError(
            f"--weights takes numbers from 0 up, with commas between: one for each file "
            f"({len(per_file)}), or for each tree and table ({sum(per_file):,})"
        )
    return factors


def named_model(path: FilePath, named: Mapping[str, str] | None) -> Tree:
    """The model, under the names that --names gives if it was fitted on ids."""
    from oddleaf.formats.models.model_file import read_model

    model = read_model(path)
    if not named or set(named.values()).issuperset(model.names):
        return model
    unnamed = [item for item in model.names if item not in named]
    if not unnamed:
        return renamed(model, named)
    if set(named.values()).isdisjoint(model.names):
        note(f"--names has no name for {some(unnamed)}, so the items keep their ids", model.where)
    return model


def model_or_answers(
    paths: Sequence[Path],
    named: dict[str, str] | None,
    columns: str | None,
    where: list[str] | None,
    sheet: str | None,
) -> Tree | Triplets:
    """The model or the tree if there is just that, and else the answers."""
    from oddleaf.formats.models.model_file import ENDING

    first, *more = paths
    file = None if more or is_store(first) or files_in(first) else Loaded(first, may_be_model=True)
    if not (file and (file.is_model or first.suffix == ENDING or holds_trees(file))):
        return read_answers([file] if file else paths, named, columns, where, sheet)
    if columns or where or sheet:
        raise InputError("--columns, --where and --sheet go with answers, and this is a tree")
    return named_model(file, named)


def read_item_features(path: Path | None, named: dict[str, str] | None) -> Features | None:
    """The file of --features, if one is given."""
    if path is None:
        return None
    from oddleaf.formats.lists.item_features import read_features

    return read_features(path, names=named)
