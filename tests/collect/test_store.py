import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import oddleaf
from oddleaf import InputError
from oddleaf.collect.ledger import Ledger
from oddleaf.formats.answers.study_store import opened
from oddleaf.formats.answers.study_tables import people_in
from tests.reference.trees import named_rows

FIXTURE = Path(__file__).with_name("store-1.sqlite")


def test_a_store_gains_items_and_loses_none(running):
    running("abx")
    running("abc", per_person=1).take_part("p")
    more = running("dcba")
    assert more.study.names == tuple("abcd")
    assert sorted(*named_rows(oddleaf.read_triplets(more.store))) == list("abc")
    with pytest.raises(InputError, match="items that the list lacks: 'a'"):
        running("bcd")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kind": "anchor"}, 'of kind "odd"'),
        ({"conditions": {"y": {}}}, "participants with the conditions 'x'"),
        ({"text": None}, "belongs to a study file"),
    ],
)
def test_settings_cannot_change_what_stored_answers_mean(running, change, cause):
    settings = {"per_person": 1, "conditions": {"x": {}}}
    running(**settings).take_part("p")
    with pytest.raises(InputError, match=cause):
        running(**settings | change)
    assert running(**settings).step("p")["stage"] == "done"


def test_a_second_server_leaves_the_store_alone(running, tmp_path):
    first = running(per_person=1)
    with pytest.raises(InputError, match="is using this store"):
        Ledger(first.store)
    first.take_part("p")
    first.ledger.close()
    assert len(oddleaf.read_triplets(first.store)) == 1
    assert list(tmp_path.iterdir()) == [first.store] and first.store.stat().st_mode & 0o77 == 0


def test_a_job_that_fails_leaves_nothing_and_spares_the_others(running):
    ledger = running().ledger

    def job(key, divisor):
        query = "INSERT INTO settings VALUES (?, 'new')"
        return ledger.submit(lambda database: database.execute(query, key).rowcount / divisor)

    jobs = [job("a", 1), job("b", 0), job("c", 1)]
    assert [own.exception() is None for own in jobs] == [True, False, True]
    with opened(ledger.path) as database:
        assert [*database.execute("SELECT key FROM settings WHERE value = 'new'")] == [
            ("a",),
            ("c",),
        ]


@pytest.mark.parametrize("state", ["finished", "made with a log", "with answers in its log"])
def test_a_store_opens_in_a_read_only_folder(saved, state):
    path = saved(FIXTURE.read_bytes(), "s.sqlite")
    Ledger(path).close()
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(path)) as database:
        if state != "finished":
            database.execute("PRAGMA journal_mode = WAL")
        with database:
            database.execute("UPDATE answers SET participant = 'latest'")
        if state == "made with a log":
            database.close()
        for file in filter(Path.exists, (path, Path(f"{path}-wal"))):
            Path(shutil.copy(file, folder)).chmod(0o444)
        Path(folder).chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # root may write anywhere
        try:
            answers = oddleaf.read_triplets(Path(folder, path.name))
        finally:
            os.seteuid(user)
    assert answers.participants.tolist() == ["latest"] * 2


def test_a_store_goes_on_whatever_the_spelling_of_its_items(saved, running):
    path = saved(FIXTURE.read_bytes(), "answers.sqlite")
    names = oddleaf.read_triplets(path).names
    for name, new in (("\xe9lan", "e\u0301lan"), ("oak", "\xe9lan")):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE items SET name = ? WHERE name = ?", (new, name))
        study = running(names)
        assert set(study.study.names) >= set(names) and study.step("p1")["answered"] == 1
        assert len(oddleaf.read_triplets(path)) == 2


def test_version_1_is_read_as_it_is_and_migrated_whole(saved, running):
    path = saved(FIXTURE.read_bytes(), "answers.sqlite")
    answers = oddleaf.read_triplets(path)
    assert named_rows(answers) == [["cat", "dog", "élan"], ["oak", "élan", "dog"]]
    assert answers.participants.tolist() == ["p1", "p2"] and answers.chosen.tolist() == [1, 0]
    assert path.read_bytes() == FIXTURE.read_bytes()
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("INSERT INTO settings VALUES ('participant', 'in a link already')")
        before = database.execute("SELECT * FROM answers").fetchall()
    study = running(answers.names, text=None, per_person=1)
    assert study.study.secrets["participant"] == "in a link already"
    with closing(sqlite3.connect(path)) as database:
        assert [row[:10] for row in database.execute("SELECT * FROM answers")] == before
        assert database.execute("PRAGMA user_version").fetchone() == (2,)
        found = [(own.participant, own.status, own.skips) for own in people_in(database)]
    assert found == [("p1", "finished", 1), ("p2", "finished", 0)]
    assert running(answers.names, text=None, per_person=2).take_part("p2")["answered"] == 2


def test_version_2_opens(saved):
    path = saved(FIXTURE.with_name("store-2.sqlite").read_bytes(), "copy.sqlite")
    answers = oddleaf.read_triplets(path, where="condition=size")
    assert (answers.kind, len(answers), answers.fixed.sum()) == ("anchor", 3, 1)
    with opened(path) as database:
        people = people_in(database)
    assert [(own.platform_id, own.catch_trials) for own in people] == [("5f1a", 1), ("", 1)]


def test_other_databases_are_refused(saved):
    path = saved(FIXTURE.read_bytes(), "copy.sqlite")
    for change, cause in (("user_version = 3", "upgrade"), ("application_id = 7", "not from")):
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"PRAGMA {change}")
        for read in (oddleaf.read_triplets, Ledger):
            with pytest.raises(InputError, match=cause):
                read(path)
    with pytest.raises(InputError, match="store of answers"):
        oddleaf.read_triplets(saved(FIXTURE.read_bytes()[:5000], "cut.sqlite"))


def test_in_version_1_the_goal_says_who_has_finished_until_they_return(saved, running):
    names = oddleaf.read_triplets(path := saved(FIXTURE.read_bytes(), "answers.sqlite")).names
    assert running(names, text=None, per_person=1).step("p1")["stage"] == "done"
    assert running(names, text=None, per_person=2).step("p1")["stage"] == "done"
    with opened(path) as database:
        assert [own.status for own in people_in(database)] == ["finished", "stalled"]
