"""The files that a folder or a pattern stands for."""

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from oddleaf.errors import InputError, Location, note, some
from oddleaf.formats.files.reading import FilePath, Loaded, name_of

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".npy", ".jsonl", ".ndjson", ".json", ".txt")


def files_in(path: FilePath) -> list[Path] | None:
    """The files of a folder, or those that fit a pattern, in order; None for one file's path.

    Experiments leave logs and settings beside their data, so of a folder's tables only those with
    the commonest ending are taken.
    """
    name = name_of(path)
    if isinstance(path, Loaded):
        return None
    if Path(name).is_dir():
        found = _visible(Path(name).iterdir())
        endings = list(map(_ending, found))
        usual = max(_TABLES, key=endings.count)
        files = [file for file in found if _ending(file) == usual or usual not in endings]
        if others := some(
            file.name for file in found if usual in endings and _ending(file) != usual
        ):
            note(f"read the files that end in {usual}, and not {others}", Location(name))
    elif set(name).isdisjoint("*?[") or os.path.lexists(name):
        return None
    else:
        files = _visible(map(Path, glob.glob(name, recursive=True)))  # noqa: PTH207
    if not files:
        raise InputError("no file is found here; check the path", Location(name))
    return files


def stems_of(files: Sequence[FilePath]) -> list[str]:
    """A name for each file: its own without the ending, and its folders if that tells it apart."""
    paths = [Path(os.fspath(file).removesuffix(".gz")).absolute() for file in files]
    if len({path.stem for path in paths}) == len(paths):
        return [path.stem for path in paths]
    shared = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(shared).with_suffix("").as_posix() for path in paths]


def _visible(paths: Iterable[Path]) -> list[Path]:
    """Without hidden files, and the lock files of an open spreadsheet."""
    return sorted(own for own in paths if own.is_file() and not own.name.startswith((".", "~$")))


def _ending(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix
