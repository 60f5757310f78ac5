"""Made-up exports of experiments. Each layout must give the answers that it was written from."""

import csv
import io
import itertools
import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars import Series

import oddleaf
from oddleaf import InputError, InputWarning, read_triplets, write_triplets
from oddleaf.core.sources.gather import gather
from oddleaf.core.spelling import composed
from oddleaf.formats.lists.items import read_items
from oddleaf.formats.tables.reshape import lists_in
from oddleaf.learn.bootstrap import resampled
from tests.formats.writers import as_csv, as_json_lines, as_xlsx, workbook

pytestmark = pytest.mark.filterwarnings("ignore::oddleaf.errors.InputWarning")

ITEMS = ["cat", "dog", "oak (old)", "elm, red", "O'Hara", 'a 5" disk', "café", "fox", "yew", "bee"]


def screens(size, number=40, items=ITEMS):
    """Items in random order, and for each screen an order of its places."""
    rng = random.Random(size)
    return [(rng.sample(items, size), rng.sample(range(size), size)) for _ in range(number)]


def odd_last(shown, odd):
    return (*shown[:odd], *shown[odd + 1 :], shown[odd])


def jspsych():
    rows = [["preload", "", "", "", ""], ["text", "Pick the target, left or right.", 0, "", ""]]
    answers = []
    for number, (shown, [near, *_]) in enumerate(screens(3)):
        near, kind = near % 2, "practice" if number < 2 else "check" if number == 9 else "main"
        rows += [
            ["keys", "+", "null", "", ""],
            ["keys", shown[0], near, json.dumps(shown[1:]), kind],
        ]
        answers += [(shown[0], shown[1 + near], shown[2 - near])] * (kind == "main")
    header = ["trial_type", "stimulus", "response", "choices", "task"]
    return header, rows, "anchor=stimulus,options=choices,position0=response", answers


def list_in_a_cell():
    rows = [[repr(shown), f"{order[0] + 1}.0", 7] for shown, order in screens(3)]
    answers = [odd_last(shown, order[0]) for shown, order in screens(3)]
    return ["shown", "key", "age"], [["", "", 7], *rows], "options=shown,position=key", answers


def clicked_titles():
    rows = [[*shown, repr([f"pic{order[0] + 1}"])] for shown, order in screens(3)]
    answers = [odd_last(shown, order[0]) for shown, order in screens(3)]
    header = ["pic1", "pic2", "pic3", "mouse.clicked"]
    return header, [*rows, [*ITEMS[:3], "[]"]], "options=pic*,odd=mouse.clicked", answers


def positions_under_odd():
    rows = [[*shown, order[0] + 1] for shown, order in screens(3)]
    answers = [odd_last(shown, order[0]) for shown, order in screens(3)]
    return ["x", "y", "z", "pick"], rows, "a=x,b=y,c=z,odd=pick", answers


def wide():
    rows = [[*shown, order[0] + 1, order[1] + 1] for shown, order in screens(3)]
    answers = [odd_last(shown, odd) for shown, order in screens(3) for odd in order[:2]]
    return ["item1", "item2", "item3", "S1", "S2"], rows, "position=S*", answers


def ranked():
    rows, answers = [], []
    for (anchor, *shown), order in screens(5):
        ranking = [shown[place] for place in order if place < 4]
        rows.append([anchor, *shown, repr(ranking)])
        answers += [(anchor, *pair) for pair in itertools.combinations(ranking, 2)]
    header = ["probe", "o1", "o2", "o3", "o4", "clicks"]
    return header, rows, "anchor=probe,options=o*,ranking=clicks", answers


def one_of_many():
    rows = [
        [shown[0], json.dumps(shown[1:]), shown[1 + order[0] % 5]] for shown, order in screens(6)
    ]
    answers = [
        (x, near, far) for x, shown, near in rows for far in json.loads(shown) if far != near
    ]
    return ["probe", "grid", "click"], rows, "anchor=probe,options=grid,answer=click", answers


def two_of_many():
    rows = [[s[0], json.dumps(sorted(s[1:])), json.dumps(s[1:3])] for s, _ in screens(6)]
    answers = [(s[0], near, far) for s, _ in screens(6) for near in s[1:3] for far in s[3:]]
    return ["probe", "grid", "picks"], rows, "anchor=probe,options=grid,answer=picks", answers


LAYOUTS = [jspsych, list_in_a_cell, clicked_titles, positions_under_odd, wide, ranked, one_of_many]


def delimited(separator):
    def write(header, rows):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([header, *rows])
        return text.getvalue().encode()

    return write


def with_tabs(header, rows):
    return delimited("\t")(header, rows)


def backwards_with_semicolons(header, rows):
    return delimited(";")(header[::-1], [row[::-1] for row in rows])


def under_instructions(header, rows):
    return b"Choose the target: left or right is your answer\n\n" + as_csv(header, rows)


def as_parallel_lists(header, rows):
    return json.dumps(dict(zip(header, zip(*rows, strict=True), strict=True))).encode()


WRITERS = [as_csv, with_tabs, backwards_with_semicolons, under_instructions, as_xlsx]
WRITERS += [as_json_lines, as_parallel_lists]


def said(answers):
    return canonical(map(tuple, answers.names.array[answers.rows]), answers.kind)


def canonical(rows, kind):
    return sorted((*sorted(row[:2]), row[2]) if kind == "odd" else row for row in rows)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("layout", [*LAYOUTS, two_of_many])
def test_each_layout_gives_its_answers(layout, write, saved):
    header, rows, columns, expected = layout()
    answers = read_triplets(saved(write(header, rows)), columns=columns)
    assert said(answers) == canonical(expected, answers.kind)


@pytest.mark.parametrize("write", [as_csv, under_instructions, as_json_lines])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_advice_shows_the_table_and_ends_with_a_call_that_reads_it(layout, write, saved):
    header, rows, _, expected = layout()
    with pytest.raises(InputError) as refusal:
        read_triplets(saved(write(header, rows)))
    *shown, call = str(refusal.value).splitlines()
    assert [line.split("'")[1] for line in shown[1:-1]] == header
    answers = eval(call, {"oddleaf": oddleaf})
    assert said(answers) == canonical(expected, answers.kind)


def test_an_object_of_lists_with_votes(saved):
    data = {"note": "pilot", "votes": [[3, 0], [1, 2]], "asked": [[5, 4, 1], [0, 1, 2]]}
    answers = read_triplets(saved(json.dumps(data)), columns="anchored=asked,votes=votes")
    weights = dict(
        zip(map("".join, answers.names.array[answers.rows]), answers.weights, strict=True)
    )
    assert weights == {"541": 3, "012": 1, "021": 2}


NAMES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1)


@given(st.lists(NAMES, max_size=4), st.sampled_from([json.dumps, repr]))
def test_a_list_in_a_cell_is_what_its_writer_meant(names, write):
    assert lists_in(Series([composed(write(names))])).to_list() == [list(map(composed, names))]


TRIALS = """a,b,odd,subject,phase,note
cat,dog,oak,1,Practice,
cat,dog,elm,1,first,
cat,dog,yew,2.0,second,slow
cat,fox,yew,3,second,
"""


@pytest.mark.parametrize(
    "where, lines",
    [
        (None, [3, 4, 5]),
        ("phase=SECOND", [4, 5]),
        ("phase=practice", [2]),
        ("phase=*", [2, 3, 4, 5]),
        (["phase=first", "phase=practice"], [2, 3]),
        (["phase=second", "subject!=2"], [5]),
        ("participant!=1", [4, 5]),
        ("note=", [3, 5]),
        ({"note": "slow"}, [4]),
    ],
)
def test_rows_are_chosen(where, lines, saved):
    answers = read_triplets(saved(TRIALS), where=where)
    assert [answers.location(row).line for row in range(len(answers))] == lines


def test_notes_count_what_is_left_out_and_name_the_kinds_that_remain(saved):
    with pytest.warns(InputWarning) as notes:
        read_triplets(saved(TRIALS + ",,,3,second,thanks\n"))
    text = "\n".join(str(note.message) for note in notes)
    assert "1 row marked as practice in column 'phase'" in text
    assert "1 row with no question" in text
    assert "'phase' parts the rows into 'second', 'first'" in text


def test_a_value_that_nearly_meets_a_condition_is_pointed_out(saved):
    with pytest.warns(InputWarning, match="'main.' in column 'part' is not taken for 'main'"):
        assert (
            len(read_triplets(saved("a,b,odd,part\nx,y,z,main\nx,y,w,main.\n"), where="part=main"))
            == 1
        )


def test_items_can_be_chosen_too(saved):
    path = saved("name,set\ncat,A\ndog,A\noak,B\nelm,A\n")
    assert read_items(path, ["set=A"]).names == ("cat", "dog", "elm")


def test_a_check_that_most_rows_have_passed_marks_none(saved):
    text = "a,b,odd,attention_check\n" + "x,y,z,TRUE\n" * 3 + "x,y,w,FALSE\n"
    assert len(read_triplets(saved(text))) == 4


@pytest.mark.parametrize(
    "text, options, message",
    [
        (TRIALS, {"where": "phase=third"}, "no row has 'third'.*'second', 'Practice', 'first'"),
        (TRIALS, {"where": "stage=first"}, "no column 'stage' among 'a', 'b'"),
        (TRIALS, {"where": "phase"}, "takes COLUMN=VALUE"),
        (TRIALS, {"sheet": "data"}, "it is no workbook"),
        ("item1,item2,item3,item4,odd\nw,x,y,z,w\n", {}, "a row shows 4 items"),
        ("a,b,c,odd\nx,y,z,2\nx,y,z,z\n", {}, "'2' is not an item on offer, as other answers are"),
        ('s,k\n"[""x"",""y""",1\n', {"columns": "options=s,odd=k"}, "line 2: .* no plain list"),
        ("id,split,label\nx,test,1\ny,train,0\nz,train,1\n", {}, "cannot tell what the columns"),
        ("r,o,k\nx,y,z\n", {"columns": "anchor=r,answer=k,options=k"}, "'k' two roles"),
        ("x,x,0\nx,y,4\ny,x,4\ny,y,0\n", {}, "pairs with distances"),
        ("1\t1\t0\n1\t2\t4\n2\t2\t0\n2\t3\t5\n3\t3\t0\n", {}, "pairs with distances"),
        ("from;to;snps\nx;y;4\nx;z;2\ny;z;3\n", {}, "pairs with distances"),
        (",x,y,z\nx,0,1,2\ny,1,0,3\nz,2,3,0\n", {}, "distance matrix"),
    ],
)
def test_what_cannot_be_read_is_named(text, options, message, saved):
    with pytest.raises(InputError, match=message):
        read_triplets(saved(text), **options)


def test_the_titles_of_a_wide_table_are_its_participants(saved):
    path = saved("a,b,c,Ann,Bob,Cy\nx,y,z,z,x,\nx,y,w,w,y,x\n")
    answers = read_triplets(path, columns="odd=*", where="participant!=Bob")
    assert answers.participants.tolist() == ["Ann", "Ann", "Cy"]
    assert answers.names.array[answers.rows[:, 2]].tolist() == ["z", "w", "x"]


def test_a_folder_has_one_file_a_participant(saved, tmp_path):
    saved("a,b,odd\nx,y,z\n", "p1.csv")
    saved("odd;a;b\nw;x;y\n", "p2.csv")
    saved("a,b,odd,subject\nx,z,w,Ann\n", "p3.csv")
    saved("a,b,odd\n", "p4.csv")
    saved("started at noon", "p1.log")
    for path in tmp_path, tmp_path / "p*.csv":
        with pytest.warns(InputWarning, match="p4.csv: passed over the file"):
            assert read_triplets(path).participants.tolist() == ["p1", "p2", "Ann"]
    assert read_triplets(tmp_path, where="participant!=p1").participants.tolist() == ["p2", "Ann"]
    with pytest.raises(InputError, match="no file is found"):
        read_triplets(tmp_path / "*.tsv")


def test_a_sheet_can_be_named(saved):
    header = ["a", "b", "odd"]
    path = saved(workbook(pilot=[header, list("xyz")], Main=[header, list("xzy")]))
    assert said(read_triplets(path, sheet="main")) == [("x", "z", "y")]
    with pytest.raises(InputError, match="'pilot', 'Main'"):
        read_triplets(path, sheet="last")


@pytest.mark.parametrize("n_items", [7, 200])
def test_the_answers_from_one_screen_stay_together(n_items, saved, tmp_path):
    shown = [items for items, _ in screens(5, 60, [f"i{number}" for number in range(n_items)])]
    path = saved(as_csv(["ref", "grid", "pick"], [[s[0], json.dumps(s[1:]), s[1]] for s in shown]))
    write_triplets(read_triplets(path, columns="options=grid,answer=pick"), tmp_path / "plain.csv")
    answers = read_triplets(tmp_path / "plain.csv")

    def by_screen(values):
        return np.reshape(values, (60, 3))

    folds = by_screen(oddleaf.answer_folds(answers, 4))
    assert (folds == folds[:, :1]).all() and len(np.unique(folds)) == 4
    drawn = resampled(gather(answers), "bootstrap", np.ones(180), np.random.default_rng(0)).rows
    weights = by_screen(np.bincount(drawn.lines - 2, drawn.weights, 180))
    assert (weights == weights[:, :1]).all() and weights.sum() == 180 and (weights != 1).any()
    oddleaf.write_model(oddleaf.fit(answers, threads=1), tmp_path / "m.oddleaf")
    stored = oddleaf.read_model(tmp_path / "m.oddleaf").learned_from.screens
    assert np.bincount(stored).tolist() == [3] * 60


CELLS = ["", "x", "y", "z", "0", "1", "NA", "[]", "['x','y']", "['x','y','z']", "[1,2]", "[0", "o1"]
ROLES = [
    "anchor",
    "options",
    "anchored",
    "votes",
    "ranking",
    "answer",
    "position0",
    "odd",
    "weight",
]


@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=4, max_size=4), max_size=3),
    st.dictionaries(
        st.sampled_from(ROLES), st.sampled_from(["r", "o1", "o*", "k", "*"]), max_size=3
    ),
)
def test_any_roles_give_answers_or_an_input_error(tmp_path_factory, rows, roles):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(as_csv(["r", "o1", "o2", "k"], rows))
    try:
        answers = read_triplets(path, columns=roles)
    except InputError as error:
        assert error.file == str(path)
    else:
        assert all(len(set(row)) == 3 for row in said(answers))


def advised(path):
    """The answers under the suggested call; None if there is only an example of one."""
    with pytest.raises(InputError) as refusal:
        read_triplets(path)
    call = str(refusal.value).splitlines()[-1]
    return None if "TITLE" in call else eval(call, {"oddleaf": oddleaf})


def test_votes_for_pairs_are_advised_as_votes_for_the_third(saved):
    rows = [["x", "y", "z", 2, 1, 0], ["u", "v", "w", 0, 1, 2]]
    answers = advised(saved(as_csv(["A", "B", "C", "AB", "AC", "BC"], rows)))
    odd = answers.names.array[answers.rows[:, 2]]
    assert dict(zip(odd, answers.weights, strict=True)) == {"z": 2, "y": 1, "v": 1, "u": 2}


@pytest.mark.parametrize("ranked", [0, 1])
def test_the_advice_uses_all_picks_of_padded_screens(ranked, saved):
    rows, expected = [], []
    for number in range(300):  # only late screens have a second pick
        n_options, n_picks = (2, 1) if number < 250 else (8, 2)
        query, *shown = map(str, random.Random(number).sample(range(40), 1 + n_options))
        picks = random.Random(-number).sample(shown, n_picks)
        padded = [cell for own in (shown, picks) for cell in own + [-1] * (8 - len(own))]
        rows.append([number, ranked, query, *padded, 900 + 7 * number])
        expected += [(query, near, far) for near in picks for far in shown if far not in picks]
        expected += [(query, *picks)] * (ranked and n_picks == 2)
    places = [f"{letter}{place}_idx" for letter in "rc" for place in range(1, 9)]
    header = ["trial_id", "is_ranked", "q_idx", *places, "rt_ms"]
    assert said(advised(saved(as_csv(header, rows)))) == sorted(expected)


def test_the_advice_uses_a_second_choice(saved):
    rows = [[shown[0], *sorted(shown[1:]), *shown[1:3]] for shown, _ in screens(4)]
    path = saved(as_csv(["ref", "opt1", "opt2", "opt3", "first", "second"], rows))
    expected = [(s[0], *pair) for s, _ in screens(4) for pair in itertools.combinations(s[1:], 2)]
    assert said(advised(path)) == sorted(expected)


@pytest.mark.parametrize(
    "titles, cells",
    [
        ("first second", lambda rng, row, shown: rng.sample(shown, 2)),
        ("AB AC BC", lambda rng, row, shown: [rng.randint(1, 3) for _ in range(3)]),
        ("u v w", lambda rng, row, shown: rng.sample([0, 1, 2], 3)),
        ("day", lambda rng, row, shown: [1 + row // 15]),
        ("key", lambda rng, row, shown: [rng.choice("fgh")]),
        ("key", lambda rng, row, shown: [rng.choice("12")]),
    ],
)
def test_no_reading_is_advised_that_the_cells_do_not_bear_out(titles, cells, saved):
    rng = random.Random(0)
    rows = [[*shown, *cells(rng, row, shown)] for row, (shown, _) in enumerate(screens(3))]
    assert advised(saved(as_csv(["item1", "item2", "item3", *titles.split()], rows))) is None


def test_a_list_under_a_known_title_needs_only_its_positions_named(saved):
    rows = [[json.dumps(shown), order[0]] for shown, order in screens(3)]
    path = saved(as_csv(["stimulus", "response"], [["<p>Ready?</p>", 0], *rows]))
    expected = canonical([odd_last(shown, order[0]) for shown, order in screens(3)], "odd")
    assert said(read_triplets(path, columns="position0=response")) == expected


@pytest.mark.parametrize("pad", ["-1", "-1.0", "-99", "0", "NA", "#N/A", "-", "blank.png"])
def test_what_pads_a_screen_is_no_item(pad, saved):
    rows = [[1, 2, 3, pad, pad, 2], [2, 3, 4, 5, pad, 5], [3, 1, 2, pad, pad, pad]]
    path = saved(as_csv(["q", "o1", "o2", "o3", "o4", "pick"], rows))
    answers = read_triplets(path, columns="anchor=q,options=o*,answer=pick")
    assert said(answers) == [tuple("123"), tuple("253"), tuple("254")]


def test_padding_may_come_first(saved):
    path = saved("q,o3,o2,o1,pick\n1,-1,2,3,2\n")
    assert said(read_triplets(path, columns="anchor=q,options=o*,answer=pick")) == [tuple("123")]


def test_items_that_look_like_padding_stay(saved):
    path = saved("q,o1,o2,o3,pick\n-1,1,2,0,1\n2,1,3,-1,-1\n")
    assert len(read_triplets(path, columns="anchor=q,options=o*,answer=pick")) == 4


@pytest.mark.parametrize("word", ["None", "NA", "#N/A", "<NA>", "nan", "NULL", "undefined"])
@pytest.mark.parametrize(
    "header", ["a,b,c,odd", "a,b,c,odd position", "a,b,c,central", "anchor,left,right,answer"]
)
def test_each_word_for_a_gap_is_no_answer(header, word, saved):
    answers = read_triplets(saved(f"{header}\nx,y,z,2\nu,v,w,{word}\n"))
    assert tuple(answers.names) == ("x", "y", "z") and not answers.fans.any()


def test_an_item_may_be_named_like_a_gap(saved):
    assert said(read_triplets(saved("a,b,c,odd\nNone,y,z,None\n"))) == [("y", "z", "None")]


@pytest.mark.parametrize(
    "ids, scale, diagonal",
    [
        (range(1, 8), range(1, 8), False),
        (range(1, 13), range(1, 8), False),
        (range(1, 13), range(1, 8), True),
        (range(60), range(1, 6), False),
        (range(101, 111), range(1, 8), False),
        (range(1, 21), range(101), False),
    ],
)
def test_ratings_without_a_header_are_no_answers(ids, scale, diagonal, saved):
    rng = random.Random(0)
    pairs = itertools.product(ids, ids) if diagonal else itertools.combinations(ids, 2)
    path = saved("".join(f"{i} {j} {rng.choice(scale)}\n" for i, j in pairs))
    with pytest.raises(InputError, match="pairs with ratings"):
        read_triplets(path)
    assert len(read_triplets(path, columns="a,b,odd"))


@pytest.mark.parametrize("n_items, n_rows", [(4, 50), (7, 10), (7, 300), (20, 30), (200, 40)])
@pytest.mark.parametrize("order", [sorted, reversed, lambda row: sorted(row, reverse=True)])
def test_numbered_answers_are_no_ratings(n_items, n_rows, order, saved):
    rng = random.Random(0)
    rows = [list(order(rng.sample(range(n_items), 3))) for _ in range(n_rows)]
    checks = [[a, a, odd] for a, _, odd in rows[::10]] + [[a, b, a] for a, b, _ in rows[::40]]
    path = saved("".join(f"{a} {b} {odd}\n" for a, b, odd in rows + checks))
    assert len(read_triplets(path)) == n_rows


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("n_rows", [1, 2])
def test_a_survey_describes_its_columns_in_further_rows(n_rows, write, saved):
    header = ["StartDate", "ResponseId", "item1", "item2", "item3", "Q1"]
    above = [["Start Date", "Response ID", "One", "Two", "Three", "Which differs?"]]
    above += [[json.dumps({"ImportId": title}) for title in header]]
    rows = [["today", "R_1", "x", "y", "z", "y"], ["today", "R_2", "x", "y", "z", "z"]]
    answers = read_triplets(saved(write(header, above[:n_rows] + rows)), columns="odd=Q1")
    assert said(answers) == [tuple("xyz"), tuple("xzy")]
    assert answers.participants.tolist() == ["R_1", "R_2"]


@pytest.mark.parametrize("title", ["display", "Spreadsheet: display", "Screen Name", "mode"])
def test_practice_is_left_out_under_any_title(title, saved):
    path = saved(f"a,b,odd,{title}\nx,y,z,Practice Trials\nu,v,w,main\n")
    assert said(read_triplets(path)) == [tuple("uvw")]


def test_an_answer_may_be_the_id_of_a_named_item(saved):
    header = [f"stim{place}_{what}" for place in "123" for what in ("id", "name")]
    rows = [[3, "x", 1, "y", 2, "z", 1], [7, "u", 8, "v", 9, "w", 9]]
    assert said(read_triplets(saved(as_csv([*header, "label"], rows)))) == [
        tuple("uvw"),
        tuple("xzy"),
    ]


@pytest.mark.parametrize("title", ["split", "Alg.Label", "sampler"])
def test_test_rows_beside_train_rows_are_set_aside(title, saved):
    answers = read_triplets(saved(f"a,b,odd,{title}\nx,y,z,Train\nu,v,w,Test\n"))
    assert answers.for_test.tolist() == [False, True] and not answers.chosen.any()


@pytest.mark.parametrize("layout", [*LAYOUTS, two_of_many])
def test_the_order_of_rows_does_not_matter(layout, saved):
    header, rows, columns, expected = layout()
    for seed in range(3):
        path = saved(as_csv(header, random.Random(seed).sample(rows, len(rows))))
        answers = read_triplets(path, columns=columns)
        assert said(answers) == canonical(expected, answers.kind)


@pytest.mark.filterwarnings("ignore::oddleaf.InputWarning")
@pytest.mark.parametrize(
    "title, values, n_rows",
    [
        ("Procedure", "PracticeProc TrialProc TrialProc TrialProc", 3),
        ("trial_type", "odd_practice odd odd no_practice", 3),
        ("practice", "practice main main main", 3),
        ("group", "practice practice control control", 4),
        ("condition", "attention attention distraction distraction", 4),
    ],
)
def test_what_marks_practice_and_what_names_a_group(title, values, n_rows, saved):
    rows = "".join(f"x,y,z{k},{value}\n" for k, value in enumerate(values.split()))
    assert len(read_triplets(saved(f"a,b,odd,{title}\n{rows}"))) == n_rows


@pytest.mark.parametrize("item", ["-1", "None"])
def test_an_option_in_the_first_place_is_no_padding(item, saved):
    path = saved(f"anchor,o1,o2,o3,answer\nq,{item},r,s,{item}\nq,r,{item},s,r\n")
    assert len(read_triplets(path, columns="anchor=anchor,options=o*,answer=answer")) == 4
