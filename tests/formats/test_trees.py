import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddleaf import InputError, Tree, parse_trees, read_trees
from tests.reference.trees import awkward, clades, parse

CASES = json.loads((Path(__file__).parents[1] / "cases/trees.json").read_bytes())


def nested_clades(nested):
    if isinstance(nested, str):
        return {frozenset([nested])}
    below = set().union(*map(nested_clades, nested))
    return below | {frozenset().union(*below)}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_cases(case, saved):
    path, expect = saved(case["text"], "tree" + case["suffix"]), case["expect"]
    if "error" in expect:
        with pytest.raises(InputError, match=f"(?i){expect['error']}"):
            read_trees(path)
    else:
        expected = [{c for c in nested_clades(tree) if len(c) > 1} for tree in expect["trees"]]
        assert [clades(tree) for tree in read_trees(path)] == expected


@pytest.mark.parametrize("tree", awkward(), ids=repr)
def test_round_trip_keeps_shape_and_numbers(tree):
    drawn = np.random.default_rng(0).random(len(tree.parent))
    supports = np.where(np.arange(len(drawn)) < tree.n_leaves, np.nan, drawn)
    text = Tree(tree.parent, tree.names, lengths=drawn, supports=supports, weight=2).to_newick()
    back = parse(text)
    assert clades(back) == clades(tree) and back.to_newick() == text
    assert sorted(back.lengths) == sorted(drawn) and back.weight == 2


@pytest.mark.filterwarnings("ignore::oddleaf.errors.InputWarning")
@given(
    st.sampled_from(["", "#NEXUS begin trees; tree t="]), st.text("(),;:[]'\"a1 \n=", max_size=25)
)
def test_any_text_gives_trees_or_an_input_error(start, text):
    try:
        trees = parse_trees(start + text)
    except InputError as error:
        assert error.line >= 1
    else:
        assert all(clades(parse(tree.to_newick())) == clades(tree) for tree in trees)


@pytest.mark.parametrize(
    "written, expected",
    [
        ("((a,b)95:1,c);", "((a,b)95:1,c);"),
        ("((a,b)71.5/88,c);", "((a,b)88,c);"),
        ("((a,b):0.5[98],c);", "((a,b)98:0.5,c);"),
        ("((a,b)[&height=3,posterior=0.9]:2,c);", "((a,b)0.9:2,c);"),
        ("((a,b):1.00:0.25,c);", "((a,b)1:0.25,c);"),
        ("((a,b)mammals,c);", "((a,b)mammals,c);"),
        ("(((a:1):2,b:1):1,c:1);", "((a:3,b:1):1,c:1);"),
        ("[&W 1/4] (a,b);", "[&W 0.25] (a,b);"),
        ("[about]\nbegin trees; tree t = (a,b); end;", "(a,b);"),
    ],
)
def test_lengths_supports_and_weights(written, expected):
    assert parse(written).to_newick() == expected


def test_trees_on_their_own_lines_need_no_semicolon():
    assert [tree.names for tree in parse_trees("(a,b)\n(c,d)\n")] == [("a", "b"), ("c", "d")]


@pytest.mark.parametrize("encode", [gzip.compress, lambda data: data.decode().encode("utf-16")])
def test_compression_and_encodings(encode, saved):
    assert read_trees(saved(encode("(é,b);".encode())))[0].names == ("é", "b")
