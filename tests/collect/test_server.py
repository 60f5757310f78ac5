import os
import shutil
import signal
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

import oddleaf
from oddleaf import InputError
from oddleaf.collect.chooser import Chooser
from oddleaf.collect.ledger import Ledger, Question
from oddleaf.collect.owner import owner_page
from oddleaf.formats.lists.items import read_items
from oddleaf.simulate import random_tree
from tests.reference.trees import named_rows

FIXTURE = Path(__file__).with_name("store-1.sqlite")
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


def names_in(state):
    return [item["name"] for item in state["items"]]


def test_each_answer_is_kept_once_through_repeats_undo_and_a_kill(serve):
    server = serve()
    first = server.post("question")
    second = server.post("answer", ticket=first["ticket"], odd=0)
    assert server.post("answer", ticket=first["ticket"], odd=1)["answered"] == 1
    third = server.post("answer", ticket=second["ticket"], odd=None)
    server.post("answer", ticket=third["ticket"], odd=1)
    again = server.post("undo", ticket=third["ticket"])
    assert (again["answered"], names_in(again)) == (1, names_in(third))
    assert server.post("undo", ticket=third["ticket"]) == again
    server.kill()
    assert len(oddleaf.read_triplets(server.store)) == 1
    server = serve()
    assert server.post("answer", ticket=again["ticket"], odd=2)["answered"] == 2
    server.process.send_signal(signal.SIGINT)
    server.process.communicate(timeout=60)
    answers = oddleaf.read_triplets(server.store)
    assert [row[2] for row in named_rows(answers)] == [names_in(first)[0], names_in(third)[2]]
    assert answers.participants.tolist() == ["p1", "p1"] and server.process.returncode == 0


def test_requests_are_checked(serve, tmp_path):
    (tmp_path / "a.svg").write_text(SVG)
    (tmp_path / "items.txt").write_text("name,picture\nfirst,a.svg\nsecond,\nthird,\n")
    server = serve()
    state, owner = server.post("question"), f"/owner?{urlsplit(server.owner_link).query}"
    ticket, [picture] = state["ticket"], filter(None, (item["picture"] for item in state["items"]))
    digest = picture.rpartition("/")[2]
    for path, body, headers, status in [
        (f"/{picture}", None, {}, 200),
        ("/picture/0/other", None, {}, 404),
        (f"/picture/1/{digest}", None, {}, 404),
        (f"/picture/3/{digest}", None, {}, 404),
        ("/items.txt", None, {}, 404),
        ("/answers.sqlite", None, {}, 404),
        (owner, None, {}, 200),
        ("/owner", None, {}, 403),
        ("/owner?token=", None, {"X-Forwarded-For": "127.0.0.1"}, 403),
        ("/", None, {"Host": "elsewhere.invalid"}, 403),
        ("/question", {"participant": "p1"}, {"Content-Type": "text/plain"}, 415),
        ("/question", {"participant": "p1", "more": "x" * 3000}, {}, 413),
        ("/question", b"[", {}, 400),
        ("/question", {"participant": "a b"}, {}, 400),
        ("/answer", {"participant": "p2", "ticket": ticket, "odd": 0}, {}, 400),
        ("/answer", {"participant": "p1", "ticket": "x" + ticket, "odd": 0}, {}, 400),
        ("/answer", {"participant": "p1", "ticket": ticket, "odd": 3}, {}, 400),
        ("/answer", {"participant": "p1", "ticket": ticket, "odd": True}, {}, 400),
        ("/answer", {"participant": "p1", "ticket": ticket}, {}, 400),
    ]:
        assert server.request(path, body, **headers)[0] == status, (path, body)
    statuses = (server.request("/question", {"participant": "hasty"})[0] for _ in range(2000))
    assert 429 in statuses and server.post("question", "calm")["answered"] == 0


def test_participants_and_the_owner_have_separate_tokens(serve):
    server = serve("--tokens")
    theirs, own = (urlsplit(link).query for link in (server.link, server.owner_link))
    for path, body, good, bad in (
        ("/", None, theirs, own),
        ("/question", {"participant": "p"}, theirs, own),
        ("/owner", None, own, theirs),
    ):
        assert [server.request(f"{path}?{query}", body)[0] for query in (good, bad, "")] == [
            200,
            403,
            403,
        ]
    assert server.request("/picture/0/any")[0] == 403


def test_the_tree_is_scored_on_random_questions_that_it_has_not_seen(tmp_path):
    truth = random_tree(12)
    ledger = Ledger(tmp_path / "s.sqlite", truth.names)
    chooser = Chooser(ledger.path, 12, 0.25, np.random.default_rng(0))
    assert "no tree yet" in owner_page(chooser.standing)
    for _ in range(3):
        for _ in range(50):
            question = chooser.question()
            odd = question.items.index(truth.predict([question.items])[0])
            ledger.record("p", question, odd)
        chooser.refit()
    model, learned_from, score, _ = chooser.standing
    assert learned_from + score.rows == 150 and 20 < score.rows < 55 and score.accuracy > 0.95
    assert (
        "150 answers from 1 participant" in owner_page(chooser.standing)
        and model.supports is not None
    )
    ledger.close()


def test_a_store_gains_items_and_loses_none(tmp_path):
    ledger = Ledger(tmp_path / "s.sqlite", "abc")
    ledger.record("p", Question("t", (2, 0, 1), False), 0)
    ledger.close()
    with closing(Ledger(ledger.path, "dcba")) as more:
        assert more.names == tuple("abcd") and named_rows(oddleaf.read_triplets(more.path)) == [
            list("abc")
        ]
    with pytest.raises(InputError, match="items that the list lacks: 'a'"):
        Ledger(ledger.path, "bcd")


def test_a_second_server_leaves_the_store_alone(tmp_path):
    with closing(Ledger(tmp_path / "s.sqlite", "abc")) as first:
        with pytest.raises(InputError, match="is using this store"):
            Ledger(first.path, "xyz")
        first.record("p", Question("t", (0, 1, 2), False), 2)
    assert named_rows(oddleaf.read_triplets(first.path)) == [list("abc")]
    assert list(tmp_path.iterdir()) == [first.path]


def test_an_answer_is_stored_for_what_was_shown_or_not_at_all(serve, tmp_path):
    (tmp_path / "items.txt").write_text("a.svg\nb\nc\nd\n")
    (tmp_path / "a.svg").write_text(SVG)
    server = serve()
    states = [server.post("question", f"p{k}") for k in range(40)]
    server.kill()
    (tmp_path / "items.txt").write_text("a.svg\nc\nb\n")
    server = serve()
    for k, state in enumerate(states):
        body = {"participant": f"p{k}", "ticket": state["ticket"], "odd": 0}
        assert server.request("/answer", body)[0] == 400
    before = server.post("question")
    (tmp_path / "a.svg").write_text(SVG.replace("9", "10"))
    after = server.post("question")
    old, new = (max(item["picture"] or "" for item in state["items"]) for state in (before, after))
    assert server.request(f"/{old}")[0] == 404 and b"10" in server.request(f"/{new}")[1]
    body = {"participant": "p1", "ticket": before["ticket"], "odd": 0}
    assert server.request("/answer", body)[0] == 400
    server.post("answer", ticket=after["ticket"], odd=2)
    assert named_rows(oddleaf.read_triplets(server.store)) == [names_in(after)]


def test_the_one_file_holds_every_answer_while_running_and_after_a_hangup(serve, saved):
    server = serve()
    state = server.post("question")

    def in_the_one_file():
        with suppress(InputError):  # the copy may be made in mid-write
            copy = saved(server.store.read_bytes(), "copy.sqlite")
            return len(oddleaf.read_triplets(copy))

    state = server.post("answer", ticket=state["ticket"], odd=0)
    assert any(time.sleep(0.1) or in_the_one_file() == 1 for _ in range(300))
    server.post("answer", ticket=state["ticket"], odd=0)
    server.process.send_signal(signal.SIGHUP)
    server.process.communicate(timeout=60)
    assert in_the_one_file() == 2 and server.process.returncode == 0


@pytest.mark.parametrize("state", ["finished", "made with a log", "with answers in its log"])
def test_a_store_opens_in_a_read_only_folder(saved, state):
    path = saved(FIXTURE.read_bytes(), "s.sqlite")
    Ledger(path, oddleaf.read_triplets(path).names).close()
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


def test_a_store_goes_on_whatever_the_spelling_of_its_items(saved):
    path = saved(FIXTURE.read_bytes(), "copy.sqlite")
    names = oddleaf.read_triplets(path).names
    for name, new in (("\xe9lan", "e\u0301lan"), ("oak", "\xe9lan")):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE items SET name = ? WHERE name = ?", (new, name))
        with closing(Ledger(path, names)) as ledger:
            assert set(ledger.names) >= set(names) and ledger.answered("p1") == 1
        assert len(oddleaf.read_triplets(path)) == 2


def test_version_1_opens_and_others_are_refused(saved):
    path = saved(FIXTURE.read_bytes(), "copy.sqlite")
    answers = oddleaf.read_triplets(path)
    assert named_rows(answers) == [["cat", "dog", "élan"], ["oak", "élan", "dog"]]
    assert answers.participants.tolist() == ["p1", "p2"]
    with closing(Ledger(path, answers.names)) as ledger:
        assert ledger.answered("p1") == 1
    for change, cause in (("user_version = 2", "upgrade"), ("application_id = 7", "not from")):
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"PRAGMA {change}")
        for read in (oddleaf.read_triplets, lambda path: Ledger(path, "abc")):
            with pytest.raises(InputError, match=cause):
                read(path)
    with pytest.raises(InputError, match="store of answers"):
        oddleaf.read_triplets(saved(FIXTURE.read_bytes()[:5000], "cut.sqlite"))


@pytest.mark.parametrize(
    "text",
    [
        "cat\nold oak, red\nitem 3\n",
        '# chosen\r\n\r\ncat,\r\n"old oak, red",\r\n,\r\nitem 3,',
        "concept\tfrequency\ncat\t1\nold oak, red\t2\nitem 3\t3\n",
        '"","x"\n"1","cat"\n"2","old oak, red"\n"3","item 3"\n',
        'Our items\nid,name\n1,cat\n2,"old oak, red"\n3,item 3\n',
        "name;picture\ncat;\nold oak, red;\nitem 3;\n",
    ],
)
def test_item_lists(saved, text):
    assert read_items(saved(text)) == (("cat", "old oak, red", "item 3"), [None] * 3)


def test_pictures_by_folder_or_by_list(saved, tmp_path):
    paths = [saved(SVG, name) for name in ("a.svg", "b.PNG", "c d.jpg")]
    listed = saved("a.svg\nb.PNG\nc d.jpg\n", "list.txt")
    assert read_items(tmp_path) == read_items(listed) == (("a", "b", "c d"), paths)
    for text, cause in (
        ("a\nb\nx.png", "line 3: there is no picture"),
        ("a\nb\na", "twice"),
        ("a\nb", "three"),
        ("a,1\nb,2\nc,3", "looks like a table"),
    ):
        with pytest.raises(InputError, match=cause):
            read_items(saved(text))
