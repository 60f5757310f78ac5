import csv
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

TREE, TABLE = "examples/phylogeny.nwk", "examples/isolates.csv"
AUDIT = f"audit {TREE} {TABLE}"


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_the_report_and_its_files_agree(run):
    text = run(f"{AUDIT} --hypotheses 1e3").out
    places = [text.index(f"\n{title}\n") for title in ("Ids", "Matching", "Errors", "Certificate")]
    assert text.startswith("This split supports") and places == sorted(places)
    found = run(f"{AUDIT} --hypotheses 1,000 --json --tip-table t.csv --itol i.txt").json
    assert f"at most {found['max_test_errors']} of the {found['test_tips']} test tips" in text
    tips = {row["id"]: row for row in rows("t.csv")}
    matched = [row for row in tips.values() if row["matched"] == "yes"]
    assert len({row["partner"] for row in matched}) == len(matched) == found["matched"]
    assert {tips[row["partner"]]["split"] for row in matched} == {"train"}
    wrong = [row for row in rows(TABLE) if row["label"] != row["prediction"]]
    assert {row["id"] for row in wrong} == {
        tip for tip, row in tips.items() if row["error"] == "yes"
    }
    assert found["errors"]["test"] == sum(row["split"] == "test" for row in wrong)
    head, data = Path("i.txt").read_text().split("DATA\n")
    assert head.startswith("DATASET_COLORSTRIP") and len(data.splitlines()) == len(tips)
    assert data.count("\ttest, matched") == found["matched"]


def test_ways_to_state_the_class(run):
    def bound(options):
        return run(f"{AUDIT} --json {options}").json["max_test_errors"]

    assert bound("") is None
    assert bound("--hypotheses 1") < bound("--hypotheses 2^20") == bound("--hypotheses 1048576")
    assert bound("--rule-size 2 --features 76") == bound("--hypotheses 28654")
    assert bound("--hypotheses 10^400") == run(f"{AUDIT} --json").json["test_tips"]
    assert bound("--vc-dimension 1") > bound("--hypotheses 1")


def test_itol_is_given_no_name_that_means_an_ancestor(run, saved):
    saved("((a,b),(c,a|c));", "t.nwk")
    saved("id,split\na,train\nb,test\nc,train\na|c,test\n")
    assert "names of 1 tip" in run("audit t.nwk input.csv --itol i.txt").err
    assert "|" not in Path("i.txt").read_text()


def test_names_stay_text(run, saved):
    names = ["=1+1", "$x^2$", "<b>&", "a\x1b[2Jb", "#c", "d\te"]
    saved("((('{}','{}'),('{}','{}')),('{}','{}'));".format(*names), "t.nwk")
    saved(
        "id,split\n"
        + "".join(f'"{n}",{"test" if i > 1 else "train"}\n' for i, n in enumerate(names))
    )
    done = run("audit t.nwk input.csv --picture p.svg --tip-table t.csv --itol i.txt")
    assert "\x1b" not in done.out and "cannot hold the names of 3 tips" in done.err
    assert set(names[:3]) <= {node.text for node in ET.parse("p.svg").iter()}
    assert rows("t.csv")[0]["id"] == "'=1+1"
    assert run("audit t.nwk t.csv --json").json["ids"]["matched"] == 6


@pytest.mark.parametrize("ending", ["png", "pdf"])
def test_pictures_repeat_exactly(run, ending):
    run(f"split {TREE} --goal new-lineage -o folds.csv")
    for name in "ab":
        assert run(f"audit {TREE} folds.csv --picture {name}.{ending}").status == 0
    assert Path(f"a.{ending}").read_bytes() == Path(f"b.{ending}").read_bytes()


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("id,is_train\na,True\nb,True\nc,False\n", ""),
        ("id,test\na,0\nb,0\nc,1\n", ""),
        ("id,batch,label\na,2.0,1\nb,2.0,1\nc,1.0,0\n", "--test 1"),
        ("id,split,country\na,test,US\nb,test,US\nc,train,UK\n", "--test UK"),
    ],
)
def test_the_right_column_marks_the_test_tips(run, saved, table, options):
    saved("((a,b),c);", "t.nwk")
    saved(table)
    assert run(f"audit t.nwk input.csv --json {options}").json["test_tips"] == 1


def test_columns_that_matter_are_pointed_out(run, saved):
    saved("(a,b);", "t.nwk")
    saved("id,split,label,rf_pred,date\na,train,1,1,1990\nb,test,1,0,2020\n")
    assert "'rf_pred'" in run("audit t.nwk input.csv").err


def test_a_column_of_dates_is_heeded_by_default(run, saved):
    saved("(a,b);", "t.nwk")
    saved("id,split,date\na,train,1990\nb,test,2020\n")
    for options, matched in (("", 0), ("--date-window 30", 1), ("--dates none", 1)):
        done = run(f"audit t.nwk input.csv --json {options}")
        assert done.json["matched"] == matched and ("'date'" in done.err) == ("none" not in options)


def test_any_column_and_dates(run, saved):
    saved("((a,b),(c,d));", "t.nwk")
    saved("name,lab,when\na,X,2001\nb,Y,2001\nc,X,2001\nd,Y,2009\n")
    saved("date\tstrain\n2001-05-01\td\n2001-07-01\tc\n\ta\n", "dates.tsv")
    for options, matched in (("", 2), ("--dates when", 1), ("--dates when --date-window 8", 2)):
        assert run(f"audit t.nwk input.csv --test Y --json {options}").json["matched"] == matched
    run("audit t.nwk input.csv --test Y --dates dates.tsv --tip-table out.csv")
    assert [row["partner"] for row in rows("out.csv")] == ["", "", "", "c"]


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("id,split\nx,train\ny,test\n", "", "input.csv: no id is a tip"),
        ("id,split\na,train\nb,train\n", "", "input.csv: the test side is empty"),
        (
            "id,split,label\na,train,0\n\nb,test,1\na,train,1\n",
            "",
            "line 5: id 'a' has two different",
        ),
        ("id,x,y\na,1,2\n", "", "no column 'split'"),
        ("id,split\na,train\nb,test\n", "--hypotheses many", "whole number"),
        ("id,split\na,train\nb,test\n", "--rule-size 2", "--features"),
        ("id,split\na,train\nb,test\n", "--picture p.jpg", ".png"),
        ("id,split\na,train\nb,test\n", "--dates year", "no file, and no column"),
        ("id,split\na,train\nb,test\n", "--tip-table input.csv", "also an input"),
    ],
)
def test_bad_input(run, saved, table, options, cause):
    saved("((a,b),(c,d));", "t.nwk")
    saved(table)
    done = run(f"audit t.nwk input.csv {options}")
    assert (done.status, done.out) == (2, "") and cause in done.err


@pytest.mark.parametrize("goal", ["same-population", "new-lineage"])
def test_split_and_audit_agree(run, goal):
    made = run(f"split {TREE} {TABLE} --goal {goal} --folds 4 --stratify -o f.csv --json").json
    found = run(f"audit {TREE} f.csv --json").json
    assert [row["id"] for row in rows("f.csv")] == [row["id"] for row in rows(TABLE)]
    assert (found["claim"], found["matched"]) == (goal, made["matched"])
    assert [fold["test_tips"] for fold in found["folds"]] == made["sizes"]
    assert run(f"split {TREE} --goal {goal} --stratify").status == 2


def test_select(run, saved):
    saved("((a,b),((c,d),(e,f)));", "t.nwk")
    for have in ("a\nb\n", "id,label\na,1\nb,0\nc,\n"):
        saved(have)
        found = run("select t.nwk --have input.csv --budget 1 -o next.csv --json").json
        [row] = rows("next.csv")
        assert row["id"] in "cdef" and (found["targets"], found["covered"]) == (4, 4)
        assert int(row["gain"]) == 4 - found["covered_before"]
    saved("")
    assert run("select t.nwk --have input.csv --budget 2 --json").json["covered"] == 6


def test_bounds(run):
    found = run("bounds 01100011 --json").json
    assert found["exact"] == ["1/2", "1/4", "1/8", "1/16"]
    assert found["relaxed"] == ["1/2", "3/8", "3/16", "1/8"]
    assert found["matching"] == ["1", "1/2", "1/4", "1/8"]
    assert found["lower"] == ["1/16", "1/16", "1/128", "1/256"]
    text = run(f"bounds {'00001111' * 128} --vc-dimension 2").out
    assert "88.01" in text and "128.18" in text and "no guarantee" in text
    assert run(f"bounds {'01' * 64} --json").json["exact"] is None
    assert [run(f"bounds {config}").status for config in ("0000", "11", "011", "abcd")] == [2] * 4


def test_simulated_genomes(run):
    rule = run(f"simulate --tree {TREE} --features 9 --rule-size 2 -o g.csv --json").json["rule"]
    assert all(row["label"] == max(row[title] for title in rule) for row in rows("g.csv"))
    assert run("simulate --items 5 --features 3 --answers 4").status == 2
