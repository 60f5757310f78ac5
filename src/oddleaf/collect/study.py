"""A study that is ready to be served: its settings and its items, joined to its store."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oddleaf.collect.chooser import Chooser, Three, question_of
from oddleaf.collect.design import Design, different_questions, number_of
from oddleaf.collect.ledger import NOW, Ledger, kept, with_items
from oddleaf.core.kinds import KINDS, Kind
from oddleaf.core.names import Names, unknown_item
from oddleaf.core.sampling import Seed, generator
from oddleaf.errors import InputError, Location, count, note, some
from oddleaf.formats.answers.study_store import setting, study_file, translating
from oddleaf.formats.files.media import is_presentable
from oddleaf.formats.lists.items import ItemList


@dataclass(frozen=True)
class Study:
    design: Design
    ledger: Ledger
    names: Names
    media: list[Path | None]
    """Each item's picture or sound, if it has one."""
    listed: dict[str, list[Three]]
    """The questions for "practice", "catch" and "fixed", which are the same for everyone."""
    choosers: dict[str, Chooser]
    """By condition. A study without conditions has the one called ""."""
    secrets: dict[str, str]
    """The tokens for "owner" and "participant", and the key for "pseudonyms"."""
    rng: np.random.Generator

    @property
    def kind(self) -> Kind:
        return KINDS[self.design.kind]


def check(design: Design, items: ItemList, where: Location) -> None:
    """Refuse what participants could not answer, before the store is touched."""
    if broken := [own for own in items.media if own and not is_presentable(own)]:
        cause = f"{count(len(broken), 'file')} would not open in a browser"
        remedy = "replace each with a PNG, JPEG or MP3 file, or leave it out"
        raise InputError(f"{cause}: {some(own.name for own in broken)}; {remedy}", where)
    for purpose in ("practice", "catch", "fixed"):
        for question in [] if isinstance(own := getattr(design, purpose), int) else own:
            if (numbers := items.names.find(question)).min() < 0:
                raise unknown_item(question[numbers.argmin()], items.names, where)
            if len(set(numbers)) < 3 and (purpose != "catch" or numbers[2] in numbers[:2]):
                remedy = "only a catch trial may do so, with its first two"
                raise InputError(f"the question {some(question)} repeats an item; {remedy}", where)
    n_items = len(items.names)
    total = different_questions(n_items, design.kind)
    too_few = f"{n_items} items give only {count(total, 'different question')}"
    if number_of(design.practice) + number_of(design.fixed) + number_of(design.catch) > total:
        raise InputError(f"{too_few}; ask for less practice, catch and fixed", where)
    if design.per_person - design.repeats > total:
        note(f"{too_few}, so each participant will be asked some again, marked as repeats")


def open_study(
    ledger: Ledger, design: Design, text: str | None, items: ItemList, seed: Seed = None
) -> Study:
    """Join the settings, and the `text` of their file if any, to what the store holds."""
    rng, where = generator(seed), Location(str(ledger.path))

    def join(database: sqlite3.Connection) -> Study:
        _take_design(database, design, text, where)
        names = with_items(database, items.names, where)
        choosers = {
            condition: Chooser(len(names), KINDS[design.kind], rng)
            for condition in design.conditions or [""]
        }
        for condition, *shown, is_skip in database.execute(
            "SELECT condition, a, b, c, odd IS NULL FROM answers "
            "JOIN participants ON code = participant WHERE NOT undone"
        ):
            choosers[condition].count(shown, is_skip)
        media = [items.media[item] for item in items.names.find(names)]
        secrets = {key: kept(database, key) for key in ("owner", "participant", "pseudonyms")}
        listed = _listed(database, design, names, rng)
        return Study(design, ledger, names, media, listed, choosers, secrets, rng)

    with translating(ledger.path):
        return ledger.submit(join).result()


def _take_design(
    database: sqlite3.Connection, design: Design, text: str | None, where: Location
) -> None:
    """Once a store has answers, its settings may change only as far as those stay comparable."""
    if not database.execute("SELECT 1 FROM answers").fetchone():
        database.execute("DELETE FROM items")
        query = "DELETE FROM participants WHERE condition NOT IN (SELECT value FROM json_each(?))"
        database.execute(query, (json.dumps(list(design.conditions or [""])),))
        database.execute("DELETE FROM settings WHERE key LIKE 'drawn %'")
        database.execute("UPDATE settings SET value = ? WHERE key = 'kind'", (design.kind,))
    if text is None and study_file(database) is not None:
        cause = "this store belongs to a study file; give that file in place of the items"
        raise InputError(f"{cause}. `oddleaf study {where}` writes it out again", where)
    if (kind := setting(database, "kind")) != design.kind:
        raise InputError(
            f'the answers are of kind "{kind}"; keep it, or start another store', where
        )
    used = {own for [own] in database.execute("SELECT condition FROM participants")}
    if lost := sorted(used.difference(design.conditions or [""])):
        which = "no condition" if "" in lost else f"the conditions {some(lost)}"
        cause = f"the store has participants with {which}"
        raise InputError(f"{cause}; keep it so in the study file, or start another store", where)
    if text != study_file(database):
        database.execute(f"INSERT INTO study_files (time, text) VALUES ({NOW}, ?)", (text,))
    # Version 1 did not record who had finished. Until its participants return, the goal decides.
    database.execute(
        "UPDATE participants SET finished = (SELECT CASE WHEN count(odd) >= ? THEN max(time) END"
        " FROM answers WHERE participant = code AND NOT undone)"
        " WHERE waiting = '[]' AND coalesce(finished, '')"
        " <= (SELECT max(time) FROM answers WHERE participant = code)",
        (design.per_person,),
    )


def _listed(
    database: sqlite3.Connection, design: Design, names: Names, rng: np.random.Generator
) -> dict[str, list[Three]]:
    """The questions that the settings list, or that were drawn for them at the first start."""
    kind, listed = KINDS[design.kind], dict[str, list[Three]]()
    chooser = Chooser(len(names), kind, rng)
    wanted = {purpose: getattr(design, purpose) for purpose in ("fixed", "practice", "catch")}
    for purpose, own in sorted(wanted.items(), key=lambda pair: isinstance(pair[1], int)):
        if isinstance(own, int):
            taken = {question_of(row, kind) for rows in listed.values() for row in rows}
            rows = json.loads(kept(database, key := f"drawn {purpose}", "[]"))
            while len(rows) < own:
                a, b, c = chooser.at_random(taken | {question_of(row, kind) for row in rows})
                rows.append((a, b, c))
            database.execute("UPDATE settings SET value = ? WHERE key = ?", (json.dumps(rows), key))
            listed[purpose] = [(a, a if purpose == "catch" else b, c) for a, b, c in rows[:own]]
        else:
            listed[purpose] = [tuple(names.find(question).tolist()) for question in own]
    return listed
