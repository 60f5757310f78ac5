"""What is written comes back, whatever the names hold."""

import dendropy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddleaf import (
    InputError,
    InputWarning,
    Tree,
    parse_trees,
    read_model,
    read_trees,
    write_model,
)
from oddleaf.formats.trees.tree_files import write_tree
from oddleaf.simulate import random_tree
from tests.reference.trees import clades

AWKWARD = st.sampled_from(list("aA1 _'\"()[]{}<>,:;=\\#&\t\n\x0b\x1a\x85\xa0\u2028\ufeffé杉"))
IN_FILES = AWKWARD | st.characters(codec="utf-8", exclude_characters="\0\r")
NUMBERS = st.floats(allow_infinity=False)


@st.composite
def trees(draw, letters, distinct=str):
    name = st.text(letters, min_size=1, max_size=5).filter(lambda name: name not in set("(),:;"))
    names = draw(st.lists(name, min_size=1, max_size=6, unique_by=distinct))
    shape = random_tree(names, polytomies=0.3, seed=draw(st.integers(0, 9)))
    numbers = st.lists(NUMBERS, min_size=len(shape.parent), max_size=len(shape.parent))
    supports = np.where(np.arange(len(shape.parent)) < len(names), np.nan, draw(numbers))
    weight = draw(st.sampled_from([1, 0, 1 / 3]))
    return Tree(shape.parent, shape.names, lengths=draw(numbers), supports=supports, weight=weight)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trips")


def assert_same(back, tree):
    assert set(back.names) == set(tree.names) and clades(back) == clades(tree)
    assert back.to_newick() == tree.to_newick()


@given(trees(IN_FILES | st.just("\r")))
def test_newick_text(tree):
    assert_same(*parse_trees(tree.to_newick()), tree)


@given(tree=trees(IN_FILES, str.lower))
def test_newick_files_here_and_in_dendropy(tree, folder):
    write_tree(tree, folder / "tree.nwk")
    assert_same(*read_trees(folder / "tree.nwk"), tree)
    for options in ({}, {"preserve_underscores": True}):
        with (folder / "tree.nwk").open(encoding="utf-8") as file:
            peer = dendropy.Tree.get(file=file, schema="newick", **options)
        assert {leaf.taxon.label for leaf in peer.leaf_node_iter()} == set(tree.names)


@given(trees(IN_FILES), st.sampled_from(["names", "translate", "taxlabels"]))
def test_nexus(tree, naming):
    names = ["'" + name.replace("'", "''") + "'" for name in tree.names]
    keys = [str(number) for number in range(1, len(names) + 1)]
    by_name = naming == "names" or (naming == "taxlabels" and set(keys) & set(tree.names))
    numbers = {"lengths": tree.lengths, "supports": tree.supports, "weight": tree.weight}
    written = tree if by_name else Tree(tree.parent, keys, **numbers)
    table = "translate " + ",\n".join(map(" ".join, zip(keys, names, strict=True)))
    text = f"#NEXUS\nbegin taxa; taxlabels {' '.join(names)}; end;\nbegin trees;\n"
    text += f"{table if naming == 'translate' else ''};\ntree t = {written.to_newick()}\nend;\n"
    assert_same(*parse_trees(text), tree)


@given(tree=trees(IN_FILES | st.sampled_from("\0\r")))
def test_model_files(tree, folder):
    write_model(tree, folder / "tree.oddleaf")
    assert_same(read_model(folder / "tree.oddleaf"), tree)


@pytest.mark.parametrize("name", ["a\rb", "a\0b", "a\udc80"])
def test_a_name_that_a_file_cannot_keep_is_refused(name, tmp_path):
    with pytest.raises(InputError, match="cannot keep; rename it"):
        write_tree(Tree([2, 2, -1], [name, "b"]), tmp_path / "tree.nwk")
    assert not list(tmp_path.iterdir())


def test_a_model_file_is_not_written_with_half_a_character(tmp_path):
    with pytest.raises(InputError, match="half of a character"):
        write_model(Tree([2, 2, -1], ["a\udc80", "b"]), tmp_path / "tree.oddleaf")


def test_a_name_that_only_dendropy_cannot_read_gets_a_note(tmp_path):
    with pytest.warns(InputWarning, match="DendroPy cannot read a tip named ','"):
        write_tree(Tree([2, 2, -1], [",", "b"]), tmp_path / "tree.nwk")
    assert read_trees(tmp_path / "tree.nwk")[0].names == (",", "b")


def test_numbered_tips_without_lengths_are_not_taken_for_decimal_commas():
    text = "(((a:0, 2):1, 3):1, 4);"
    assert parse_trees(text)[0].to_newick() == text
