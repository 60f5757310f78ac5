"""Writing to the store. A call returns only once its change is on the disk.

Changes go to SQLite's log, which is several times faster than writing in place, and are folded from
there into the store's own file within a moment.
"""

import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from oddleaf.core.names import Names
from oddleaf.errors import InputError, Location, some
from oddleaf.formats.answers.study_store import (
    APPLICATION,
    SCHEMA,
    VERSION,
    require_store,
    translating,
)

_FOLD_EVERY = 0.2  # seconds


class Question(NamedTuple):
    ticket: str
    """Its own name, under which it is answered at most once."""
    items: tuple[int, int, int]
    is_random: bool


@contextmanager
def _sole_writer(store: Path) -> Iterator[None]:
    """Lock an empty file beside the store. The system lifts the lock however the process ends."""
    path = Path(f"{store.resolve()}-lock")
    with closing(sqlite3.connect(path, timeout=0, check_same_thread=False)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            cause = "another `oddleaf collect` is using this store; stop it, or name another store"
            raise InputError(cause, Location(str(store))) from None
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


class Ledger:
    """A store, made if it is new, with one writer at a time. Once it has an answer it may gain
    items from one start to the next, and lose none."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self.path, self._lock = path, threading.Lock()
        with translating(path), ExitStack() as held:
            held.enter_context(_sole_writer(path))
            self._database = database = sqlite3.connect(path, timeout=30, check_same_thread=False)
            held.callback(database.close)
            if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                marks = f"PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION};"
                database.executescript(f"BEGIN; {SCHEMA} {marks} COMMIT;")
                path.chmod(0o600)  # it holds the tokens
            require_store(database, path)
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            held.callback(self._fold, "journal_mode = DELETE")  # which leaves no log behind
            self.names = self._with_items(names)
            self._held = held.pop_all()
        self._closing = threading.Event()
        self._folder = threading.Thread(target=self._keep_folding, daemon=True)
        self._folder.start()

    def _keep_folding(self) -> None:
        while not self._closing.wait(_FOLD_EVERY):
            self._fold("wal_checkpoint(PASSIVE)")

    def _fold(self, pragma: str) -> None:
        # If a reader or a full disk is in the way, the answers stay safe in the log.
        with self._lock, suppress(sqlite3.OperationalError):
            self._database.execute(f"PRAGMA {pragma}").fetchall()

    def _with_items(self, names: Sequence[str]) -> Names:
        with self._database as database:  # until there is an answer, the list may be corrected
            database.execute("DELETE FROM items WHERE NOT EXISTS (SELECT 1 FROM answers)")
        known = Names.stored(
            name for [name] in self._database.execute("SELECT name FROM items ORDER BY id")
        )
        listed = Names.checked(names)
        if lost := sorted(name for name in known if not listed.has(name)):
            cause = f"the store has items that the list lacks: {some(lost)}"
            raise InputError(
                f"{cause}; list them again, or start another store", Location(str(self.path))
            )
        new = [name for name in listed if name not in known.position]
        with self._database:
            self._database.executemany(
                "INSERT INTO items VALUES (?, ?)", enumerate(new, len(known))
            )
        return Names((*known, *new))

    def secret(self, key: str) -> str:
        """A random text that stays the same from one start to the next."""
        with self._lock, self._database as database:
            database.execute(
                "INSERT OR IGNORE INTO settings VALUES (?, ?)", (key, secrets.token_urlsafe(18))
            )
            return database.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()[
                0
            ]

    def record(self, participant: str, question: Question, odd: int | None) -> None:
        """Keep an answer, or with None a skip. A ticket that is there already changes nothing."""
        with self._lock, self._database as database:
            database.execute(
                "INSERT OR IGNORE INTO answers (ticket, participant, a, b, c, odd, random, time) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, strftime('%Y-%m-%dT%H:%M:%fZ'))",
                (question.ticket, participant, *question.items, odd, question.is_random),
            )

    def undo(self, participant: str, ticket: str) -> None:
        """Mark a participant's own answer as taken back."""
        with self._lock, self._database as database:
            query = "UPDATE answers SET undone = 1 WHERE ticket = ? AND participant = ?"
            database.execute(query, (ticket, participant))

    def answered(self, participant: str) -> int:
        """How many of a participant's answers stand."""
        query = "SELECT count(odd) FROM answers WHERE participant = ? AND NOT undone"
        with self._lock:
            return self._database.execute(query, (participant,)).fetchone()[0]

    def close(self) -> None:
        """Fold the log into the one file, and leave that to the next writer. It may be repeated."""
        if not self._closing.is_set():
            self._closing.set()
            self._folder.join()
            self._fold("wal_checkpoint(FULL)")
            self._held.close()
