"""Accuracy is that of the given model, on the questions that are fair to score on."""

from pathlib import Path

import pytest

import oddleaf
from oddleaf.simulate import answers_from_tree, random_tree

TRUTH = random_tree(list("abcdefghijkl"))


def table(title, plain, marked):
    """Right answers in the rows that are `marked`, and noisy ones, each twice, in the others."""
    hard, easy = answers_from_tree(TRUTH, 400, noise=0.4), answers_from_tree(TRUTH, 120, seed=1)
    lines = [
        ",".join([*row, mark])
        for part, mark in ((hard, plain), (hard, plain), (easy, marked))
        for row in part.names.array[part.rows]
    ]
    return "\n".join([f"a,b,odd,{title}", *lines])


@pytest.mark.parametrize(
    "marks",
    [
        ("drawn", "chosen", "random"),
        ("sampleAlg", "uncertainty", "random"),
        ("sampleSet", "train", "test"),
    ],
)
def test_only_random_or_test_questions_are_scored(run, saved, marks):
    saved(table(*marks))
    saved(TRUTH.to_newick(), "true.nwk")
    scored = run("score true.nwk input.csv --json").json
    assert (scored["accuracy"], scored["rows"]) == (1, 120)
    with pytest.warns(oddleaf.InputWarning, match="scoring only on the 120"):
        assert TRUTH.score(oddleaf.read_triplets("input.csv")) == 1
    assert run("evaluate input.csv --folds 2 --json").json["accuracy"] > 0.8
    oddleaf.write_triplets(oddleaf.read_triplets("input.csv"), "again.csv")
    assert run("score true.nwk again.csv --json").json == scored


def test_the_ceiling_and_the_report_go_by_random_questions(run, saved):
    saved(table("drawn", "chosen", "random"))
    assert run("evaluate input.csv --ceiling-only --json").json["ceiling"]["majority"] == 1
    run("fit input.csv -o m.oddleaf")
    found = run("report m.oddleaf -o r.html --json").json
    assert found["held_out"] == 120 and found["tree"] > 0.8


def test_rows_marked_as_test_are_not_fitted(run, saved):
    saved(table("sampleSet", "train", "test"))
    done = run("fit input.csv --json")
    assert done.json["rows"] == 800 and "120 rows marked as test" in done.err


def test_the_report_opens_with_the_given_tree(run, saved):
    answers, shuffled = answers_from_tree(TRUTH, 400), random_tree(TRUTH.names, seed=5)
    oddleaf.write_triplets(answers, "input.csv")
    saved(shuffled.to_newick(), "shuffled.nwk")
    lines = run("report shuffled.nwk input.csv -o r.html").out.splitlines()
    own = f"This tree agrees with {shuffled.score(answers):.1%}"
    assert own in lines[1] and f'<p class="verdict">{own}' in Path("r.html").read_text()


def test_an_accuracy_says_how_many_answers_it_rests_on(run, saved):
    lines = table("drawn", "chosen", "random").splitlines()
    saved("\n".join(lines[:-117]))
    assert run("evaluate input.csv --folds 2").out.startswith("accuracy       only 3 answers could")
    saved("\n".join(lines))
    assert "on new questions, from 120 answers" in run("evaluate input.csv --folds 2").out
    assert run("evaluate input.csv --folds 2 --json").json["scored"] == 120


@pytest.mark.parametrize(
    "line",
    [
        "fit input.csv",
        "fit input.csv --method build",
        "fit input.csv --method build --binary",
        "add old.nwk input.csv",
    ],
)
def test_nothing_learns_from_rows_marked_as_test(run, saved, line):
    saved("a,b,odd,split\nx,a,b,train\nx,a,c,train\na,b,c,train\n" + "x,c,a,test\n" * 5)
    saved("((a,b),c);", "old.nwk")
    assert run(f"{line} -o new.nwk").status == 0
    assert oddleaf.read_model("new.nwk").predict([["x", "a", "c"]]).tolist() == ["c"]
