"""Each case of `tests/cases/exports.json`: a few made-up files, one command, and its result."""

import csv
import json
import os
import shlex
from collections import Counter
from pathlib import Path

import pytest

import oddleaf

CASES = json.loads((Path(__file__).parents[1] / "cases/exports.json").read_bytes())


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def totals(kind, rows, weights, participants):
    """The weight of each person's answers. The close pair of an odd-one-out answer has no order."""
    found = Counter()
    for place, row in enumerate(rows):
        answer = (*sorted(row[:2]), row[2]) if kind == "odd" else tuple(row)
        found[answer, participants and participants[place]] += weights[place] if weights else 1
    return found


def check_answers(path, expect):
    written = rows_of(path)
    titles = ["anchor", "near", "far"] if expect["kind"] == "anchor" else ["a", "b", "odd"]
    rows = [[row[title] for title in titles] for row in written]
    weights = [float(row.get("weight", 1)) for row in written]
    people = expect.get("participants") and [row["participant"] for row in written]
    expected = map(expect.get, ("kind", "rows", "weights", "participants"))
    assert totals(expect["kind"], rows, weights, people) == totals(*expected)


def splits(tree):
    """The two sides of each branch."""
    below = [{name} for name in tree.names] + [set() for _ in tree.parent[tree.n_leaves :]]
    for node, parent in enumerate(tree.parent[:-1]):
        below[parent] |= below[node]
    return {frozenset([frozenset(own), frozenset(below[-1] - own)]) for own in below[:-1]}


def part_like(found, expected):
    """What a summary holds under the expected keys."""
    if not isinstance(expected, dict):
        return found
    return {key: part_like(found[key], value) for key, value in expected.items()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, run):
    Path("case").mkdir()
    os.chdir("case")
    for name, text in case["files"].items():
        Path(name).write_bytes(text.encode())
    expect, line = case["expect"], shlex.join(case["run"])
    if "json" in expect and "--json" not in case["run"]:
        line += " --json"
    if "rows" in expect:
        line += " -o ../answers.csv"
    if "tree" in expect:
        line += " -o ../tree.nwk"
    done = run(line)
    assert done.status == (2 if "error" in expect else 0), done.err
    assert expect.get("error", expect.get("says", "")).lower() in done.err.lower()
    if "rows" in expect:
        check_answers("../answers.csv", expect)
    if "tree" in expect:
        [fitted], [right] = oddleaf.read_trees("../tree.nwk"), oddleaf.parse_trees(expect["tree"])
        assert splits(fitted) == splits(right)
    if "json" in expect:
        assert part_like(done.json, expect["json"]) == expect["json"]
    if held := expect.get("folds_hold"):
        rows = rows_of("folds.csv")
        found = Counter(row["fold"] for row in rows if row["id"] in held["tips"])
        assert found == {row["fold"]: held["each"] for row in rows}
