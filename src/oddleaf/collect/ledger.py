"""Writing to the store. A call returns only once its change is in the store's own file, on disk."""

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
            # A write-ahead log would keep the latest answers in a second file.
            database.execute("PRAGMA journal_mode = DELETE")
            database.execute("PRAGMA synchronous = EXTRA")
            self.names = self._with_items(names)
            self._held = held.pop_all()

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
        """Leave the store to the next writer."""
        with self._lock:
            self._held.close()
