"""The SQLite file of answers that `oddleaf collect` keeps. See docs/reference/server.md."""

import hmac
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from oddleaf.core.names import Names
from oddleaf.errors import InputError, Location
from oddleaf.formats.files.reading import FilePath

APPLICATION = 0x6F64646C  # "oddl"
# Each step makes a version from the one before it, so a new store and an old one end up alike.
_STEPS = (
    """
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
""",
    """
ALTER TABLE answers ADD purpose TEXT NOT NULL DEFAULT 'main';
ALTER TABLE answers ADD expected INTEGER;
ALTER TABLE answers ADD milliseconds INTEGER;
CREATE TABLE participants (
    code TEXT PRIMARY KEY,
    started TEXT NOT NULL,
    platform_id TEXT NOT NULL DEFAULT '',
    submission TEXT NOT NULL DEFAULT '',
    condition TEXT NOT NULL DEFAULT '',
    consented TEXT,
    instructed TEXT,
    finished TEXT,
    waiting TEXT NOT NULL DEFAULT '[]'
);
INSERT INTO participants (code, started)
    SELECT participant, min(time) FROM answers GROUP BY participant ORDER BY min(id);
CREATE TABLE study_files (id INTEGER PRIMARY KEY, time TEXT NOT NULL, text TEXT NOT NULL);
INSERT INTO settings VALUES ('kind', 'odd');
""",
    # Version 1 has no key for pseudonyms. A ticket is secret too, and the same at every reading.
    # Someone who came both by a code and by the platform's own link stays two participants.
    """
ALTER TABLE items ADD digest TEXT;
INSERT OR IGNORE INTO settings SELECT 'pseudonyms', ticket FROM answers ORDER BY id LIMIT 1;
CREATE TABLE renamed AS SELECT code AS id, shareable(code, value) AS pseudonym
    FROM participants JOIN settings ON key = 'pseudonyms' WHERE shareable(code, value) != code;
UPDATE renamed SET pseudonym = pseudonym || '-2' WHERE pseudonym IN (SELECT code FROM participants);
UPDATE answers SET participant = (SELECT pseudonym FROM renamed WHERE id = participant)
    WHERE participant IN (SELECT id FROM renamed);
UPDATE participants SET platform_id = code, code = (SELECT pseudonym FROM renamed WHERE id = code)
    WHERE code IN (SELECT id FROM renamed);
DROP TABLE renamed;
""",
)
VERSION = len(_STEPS)
# What a code looks like that names someone outside the study: last, an address or a long random id.
_REAL_IDS = {
    "prolific": re.compile(r"[0-9a-f]{24}"),
    "mturk": re.compile(r"A[0-9A-Z]{9,}"),
    "id": re.compile(r"(?i).*(@|([0-9a-f]-?){24}).*"),
}


def pseudonym(platform: str, real_id: str, key: str) -> str:
    """What stands for a platform's id in the store that has this key."""
    return f"{platform}:{hmac.digest(key.encode(), real_id.encode(), 'sha256').hex()[:12]}"


def shareable(code: str, key: str) -> str:
    """A participant's code as it is, or its pseudonym if it looks like a real id."""
    platform = next((name for name, form in _REAL_IDS.items() if form.fullmatch(code)), None)
    return pseudonym(platform, code, key) if platform else code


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
    except (sqlite3.Error, FileNotFoundError) as error:
        cause = f"cannot use this as a store of answers: {error}; check the file and its folder"
        raise InputError(cause, Location(str(path))) from None


def _version_of(database: sqlite3.Connection, path: FilePath) -> int:
    """The store's version. Another program's database is refused, and so is a newer store."""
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
    return version


def bring_up_to_date(database: sqlite3.Connection, path: FilePath) -> None:
    """Make an empty database or an older store into a current one, wholly or not at all."""
    is_empty = not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
    if steps := _STEPS[0 if is_empty else _version_of(database, path) :]:
        marks = f"PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION};"
        database.create_function("shareable", 2, shareable)
        database.executescript(f"BEGIN; {''.join(steps)} {marks} COMMIT;")


def setting(database: sqlite3.Connection, key: str) -> str:
    """A value of the table `settings`, or "" if it has none."""
    found = database.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
    return found[0] if found else ""


def item_names(database: sqlite3.Connection) -> Names:
    """The items, in the order of their ids."""
    return Names.stored(name for [name] in database.execute("SELECT name FROM items ORDER BY id"))


def study_file(database: sqlite3.Connection) -> str | None:
    """The text of the study file that the store was last served with, if any."""
    latest = database.execute("SELECT text FROM study_files ORDER BY id DESC").fetchone()
    return latest and latest[0]


@contextmanager
def opened(path: FilePath) -> Iterator[sqlite3.Connection]:
    """An up-to-date copy in memory, so that a running server hardly waits for a reader."""
    with translating(path), closing(sqlite3.connect(":memory:")) as database:
        store = Path(path).resolve(strict=True)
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
        bring_up_to_date(database, path)
        yield database


def _load(store: Path, target: sqlite3.Connection, named: FilePath) -> None:
    # By its plain path, since SQLite refuses a URI that names a Windows server.
    with closing(sqlite3.connect(store, timeout=30)) as source:
        source.execute("BEGIN")
        _version_of(source, named)
        source.backup(target)
