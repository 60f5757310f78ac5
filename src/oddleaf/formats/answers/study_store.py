"""The SQLite file in which `oddleaf collect` keeps its answers. docs/collect.md specifies it."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from oddleaf.core.immutable import replace
from oddleaf.core.names import Names
from oddleaf.core.triplets import Coded, Triplets, odd_last
from oddleaf.errors import InputError, Location
from oddleaf.formats.files.reading import FilePath
from oddleaf.formats.tables.writing import write_table

VERSION, APPLICATION = 1, 0x6F64646C  # "oddl"
SCHEMA = """
CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE answers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket TEXT NOT NULL UNIQUE,
    participant TEXT NOT NULL,
    a INTEGER NOT NULL REFERENCES items,
    b INTEGER NOT NULL REFERENCES items,
    c INTEGER NOT NULL REFERENCES items,
    odd INTEGER CHECK (odd IN (0, 1, 2)),
    random INTEGER NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    time TEXT NOT NULL
);
CREATE INDEX by_participant ON answers (participant, id);
"""


def is_store(path: FilePath) -> bool:
    """Whether a file is an SQLite database."""
    if not isinstance(path, str | Path) or not Path(path).is_file():
        return False
    with suppress(OSError), Path(path).open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"
    return False


@contextmanager
def translating(path: FilePath) -> Iterator[None]:
    """Turn SQLite's errors into messages about the file."""
    try:
        yield
    except sqlite3.Error as error:
        cause = f"cannot use this as a store of answers: {error}; check the file and its folder"
        raise InputError(cause, Location(str(path))) from None


def require_store(database: sqlite3.Connection, path: FilePath) -> None:
    """Refuse another program's database, or a newer store."""
    application, version = (
        database.execute(f"PRAGMA {key}").fetchone()[0]
        for key in ("application_id", "user_version")
    )
    if application != APPLICATION:
        raise InputError(
            "this database is not from `oddleaf collect`; name another file", Location(str(path))
        )
    if version > VERSION:
        cause = f"the store has version {version}, and this oddleaf reads up to {VERSION}"
        raise InputError(f"{cause}; upgrade oddleaf", Location(str(path)))


@contextmanager
def _opened(path: FilePath) -> Iterator[sqlite3.Connection]:
    """A copy of the store in memory, so that a running server hardly waits for a reader."""
    store = Path(path).resolve()
    with translating(path), closing(sqlite3.connect(":memory:")) as database:
        try:
            _load(store, database, path)
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                raise
            # To read a store that has a log or was cut off in mid-write, SQLite writes beside it.
            with TemporaryDirectory() as folder:
                for ending in ("", "-wal", "-journal"):
                    with suppress(FileNotFoundError):
                        shutil.copyfile(f"{store}{ending}", Path(folder, f"store{ending}"))
                _load(Path(folder, "store"), database, path)
        yield database


def _load(store: Path, target: sqlite3.Connection, named: FilePath) -> None:
    with closing(sqlite3.connect(f"{store.as_uri()}?mode=rw", timeout=30, uri=True)) as source:
        source.execute("BEGIN")
        require_store(source, named)
        source.backup(target)


def export_store(path: FilePath, target: FilePath) -> None:
    """Write each question as it was shown, with its odd item, which is empty for a skip."""
    with _opened(path) as database:
        rows = database.execute(
            "SELECT x.name, y.name, z.name, "
            "CASE odd WHEN 0 THEN x.name WHEN 1 THEN y.name WHEN 2 THEN z.name ELSE '' END, "
            "participant, CASE random WHEN 0 THEN 'chosen' ELSE 'random' END, time FROM answers "
            "JOIN items x ON x.id = a JOIN items y ON y.id = b JOIN items z ON z.id = c "
            "WHERE NOT undone ORDER BY answers.id"
        ).fetchall()
    header = ["a", "b", "c", "odd item", "participant", "drawn", "time"]
    write_table(
        target, header, [pl.Series([row[k] for row in rows], dtype=pl.String) for k in range(7)]
    )


def read_store(path: FilePath) -> Triplets:
    """The answers that are neither skips nor undone, also while the store is being written.

    A row's line is its id.
    """
    with _opened(path) as database:
        rows = database.execute(
            "SELECT a, b, c, odd, id, random, participant FROM answers "
            "WHERE odd IS NOT NULL AND NOT undone ORDER BY id"
        ).fetchall()
        names = Names.stored(
            name for [name] in database.execute("SELECT name FROM items ORDER BY id")
        )
    numbers = np.array([row[:6] for row in rows], np.int32).reshape(-1, 6)
    ordered = odd_last(numbers[:, :3].copy(), numbers[:, 3])
    answers = Triplets(ordered, "odd", names, participants=[row[6] for row in rows])
    files, lines = Coded.repeated(str(path), len(rows)), numbers[:, 4].copy()
    return replace(answers, files=files, lines=lines, chosen=numbers[:, 5] == 0)
