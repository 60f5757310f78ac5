import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import oddleaf
from oddleaf import InputError
from oddleaf.collect.design import design_in
from oddleaf.collect.guards import Refusal
from oddleaf.collect.ledger import Ledger
from oddleaf.collect.record import kept_options
from oddleaf.formats.answers.study_store import opened, setting, shareable
from oddleaf.formats.answers.study_tables import export_store, people_in
from tests.reference.trees import named_rows

FIXTURE = Path(__file__).with_name("store-1.sqlite")
REAL_IDS = [
    "0123456789abcdef01234567",
    "A0MADEUP0WORKER",
    "someone@example.org",
    "01234567-89AB-CDEF-0123-456789ABCDEF",
]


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
        ({"prompt": "By size?"}, "under the prompt 'Which is the odd one out"),
        ({"conditions": {"x": {"prompt": "By size?"}}}, "condition 'x' were given under the"),
        ({"instructions": "Go by size."}, "under no instructions"),
        ({"text": None}, "belongs to a study file"),
    ],
)
def test_settings_cannot_change_what_stored_answers_mean(running, change, cause):
    settings = {"per_person": 1, "conditions": {"x": {}}}
    running(**settings).take_part("p")
    with pytest.raises(InputError, match=cause):
        running(**settings | change)
    assert running(**settings).step("p")["stage"] == "done"


def test_a_prompt_may_change_until_it_is_answered(running):
    ticket = running(prompt="By size?").step("p")["ticket"]
    with pytest.raises(Refusal, match="was not put"):
        running(prompt="By use?").step("p", "answer", ticket, 0, None)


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
        assert database.execute("PRAGMA user_version").fetchone() == (3,)
        found = [(own.participant, own.status, own.skips) for own in people_in(database)]
    assert found == [("p1", "finished", 1), ("p2", "finished", 0)]
    assert running(answers.names, text=None, per_person=2).take_part("p2")["answered"] == 2


def test_the_prompt_of_an_old_trial_can_be_corrected_until_it_is_answered(saved, running):
    names = list(oddleaf.read_triplets(saved(FIXTURE.read_bytes(), "answers.sqlite")).names)
    running(names)
    running(names, prompt="By size?")
    with pytest.raises(InputError, match="under the prompt 'By size"):
        running(names, prompt="By colour?")


def test_version_2_opens(saved):
    path = saved(FIXTURE.with_name("store-2.sqlite").read_bytes(), "copy.sqlite")
    answers = oddleaf.read_triplets(path, where="condition=size")
    assert (answers.kind, len(answers), answers.fixed.sum()) == ("anchor", 3, 1)
    with opened(path) as database:
        people = people_in(database)
    assert [(own.platform_id, own.catch_trials) for own in people] == [("5f1a", 1), ("", 1)]


def test_version_3_opens_and_goes_on(saved, running):
    path = saved(FIXTURE.with_name("store-3.sqlite").read_bytes(), "answers.sqlite")
    answers = oddleaf.read_triplets(path)
    assert len(answers) == 4 and kept_options(path) == {"per_person": 2, "prompt": "By size?"}
    with opened(path) as database:
        assert [own.submission for own in people_in(database)] == ["s1", ""]
    with pytest.raises(InputError, match="the prompt 'By size"):
        running(answers.names, text=None)
    with pytest.raises(InputError, match="other pictures or sounds for 'cat';"):
        running(answers.names, text=None, prompt="By size?")


def test_version_2_is_migrated_whole_and_keeps_its_question(saved, running):
    path = saved(FIXTURE.with_name("store-2.sqlite").read_bytes(), "answers.sqlite")

    def rows(*tables):
        with closing(sqlite3.connect(path)) as database:
            return {row for own in tables for row in database.execute(f"SELECT * FROM {own}")}

    tables = ("answers", "participants", "study_files", "settings", "(SELECT id, name FROM items)")
    before, names = rows(*tables), ["cat", "dog", "oak", "élan"]
    [(_, _, text)] = rows("study_files")
    settings = vars(design_in(text)) | {"text": text}
    with pytest.raises(InputError, match="condition 'size' were given under the prompt 'Which is"):
        running(names, **settings | {"prompt": "By colour?"})
    assert running(names, **settings).step("PROLIFIC_PID=5f1a")["stage"] == "done"
    assert before < rows(*tables)


@pytest.mark.parametrize("real", REAL_IDS)
@pytest.mark.parametrize("version", [1, 2])
def test_a_real_id_in_an_old_store_is_paid_and_not_exported(saved, version, real):
    path = saved(FIXTURE.with_name(f"store-{version}.sqlite").read_bytes(), "answers.sqlite")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE answers SET participant = ? WHERE participant = 'p2'", (real,))
        if version == 2:  # where the same person may also have come by the platform's own link
            same = shareable(real, setting(database, "pseudonyms"))
            database.execute("UPDATE answers SET participant = ? WHERE id <= 5", (same,))
            database.execute("UPDATE participants SET code = iif(rowid = 1, ?, ?)", (same, real))
    exports = []
    for _ in range(2):
        export_store(path, export := path.with_name("export.csv"))
        exports.append(export.read_text("utf-8"))
        with opened(path) as database:
            _, paid = people_in(database)
        assert real not in exports[-1] and paid.participant in exports[-1]
        assert (paid.platform_id, paid.answers) == (real, 1 if version == 1 else 4)
        Ledger(path).close()
    assert exports[0] == exports[1]


@pytest.mark.parametrize("real", REAL_IDS)
def test_a_real_id_given_as_a_code_is_paid_and_not_exported(running, real):
    study = running(per_person=1)
    for code in (real, "P7", "participant_001", "p0123456789ab"):
        study.take_part(code)
    hidden, *plain = oddleaf.read_triplets(study.store).participants.tolist()
    assert ":" in hidden and plain == ["P7", "participant_001", "p0123456789ab"]
    first = study.ledger.submit(people_in).result()[0]
    assert (first.participant, first.platform_id) == (hidden, real)


def test_a_store_is_written_as_a_network_drive_and_a_mac_need(running):
    def pragmas(database):
        keys = ("journal_mode", "synchronous", "fullfsync")
        return [database.execute(f"PRAGMA {key}").fetchone()[0] for key in keys]

    assert running().ledger.submit(pragmas).result() == ["persist", 2, 1]


def test_answers_in_the_log_of_a_crashed_version_2_are_kept(saved):
    path = saved(FIXTURE.with_name("store-2.sqlite").read_bytes(), "running.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = WAL; UPDATE answers SET milliseconds = 7;")
        crashed = saved(path.read_bytes(), "crashed.sqlite")
        log = saved(Path(f"{path}-wal").read_bytes(), "crashed.sqlite-wal")
    Ledger(crashed).close()
    assert not log.exists()
    with opened(crashed) as database:
        assert [own.median_milliseconds for own in people_in(database)] == [7, 7]


def test_other_databases_are_refused(saved):
    path = saved(FIXTURE.read_bytes(), "copy.sqlite")
    for change, cause in (("user_version = 4", "upgrade"), ("application_id = 7", "not from")):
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
