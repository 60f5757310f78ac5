"""What is written comes back, whatever the names hold."""

import io
import json
import pickle
import zipfile

import dendropy
import ete3
import numpy as np
import polars as pl
import pytest
from Bio import Phylo
from hypothesis import given
from hypothesis import strategies as st

import oddleaf
from oddleaf import (
    InputError,
    InputWarning,
    Tree,
    parse_trees,
    read_model,
    read_trees,
    write_model,
)
from oddleaf.audit import audit_split
from oddleaf.core.immutable import replace
from oddleaf.core.names import Names
from oddleaf.core.spelling import composed
from oddleaf.formats.trees.tree_files import write_tree
from oddleaf.simulate import random_tree
from tests.reference.trees import clades

AWKWARD = st.sampled_from(list("aA1 _'\"()[]{}<>,:;=\\#&\t\n\x0b\x1a\x85\xa0\u2028\ufeffé杉"))
IN_FILES = AWKWARD | st.characters(codec="utf-8", exclude_characters="\0\r")
NUMBERS = st.floats(allow_infinity=False)


@st.composite
def trees(draw, letters, distinct=str):
    name = st.text(letters, min_size=1, max_size=5).filter(lambda name: name not in set("(),:;"))
    names = draw(st.lists(name, min_size=1, max_size=6, unique_by=lambda n: distinct(composed(n))))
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
    assert back.to_newick().removeprefix("[&R] ") == tree.to_newick()


@given(trees(IN_FILES | st.just("\r")))
def test_newick_text(tree):
    assert_same(*parse_trees(tree.to_newick()), tree)


@given(tree=trees(IN_FILES, str.lower))
def test_newick_files_here_and_in_dendropy(tree, folder):
    write_tree(tree, folder / "tree.nwk")
    [back] = read_trees(folder / "tree.nwk")
    assert_same(back, tree)
    assert oddleaf.compare(back, tree).rooted
    with (folder / "tree.nwk").open(encoding="utf-8") as file:
        peer = dendropy.Tree.get(file=file, schema="newick", preserve_underscores=True)
    assert {leaf.taxon.label for leaf in peer.leaf_node_iter()} == set(tree.names)


def in_dendropy(text, **options):
    return {
        tip.label
        for tip in dendropy.Tree.get(data=text, schema="newick", **options).taxon_namespace
    }


PEERS = {
    "DendroPy": in_dendropy,
    "DendroPy, keeping underscores": lambda text: in_dendropy(text, preserve_underscores=True),
    "Biopython": lambda text: {
        t.name for t in Phylo.read(io.StringIO(text), "newick").get_terminals()
    },
    "ete3": lambda text: set(ete3.Tree(text, format=1).get_leaf_names()),
    "ete3, with quotes": lambda text: set(
        ete3.Tree(text, 1, quoted_node_names=True).get_leaf_names()
    ),
}


@pytest.mark.parametrize("peer", PEERS)
def test_other_programs_find_the_tips_of_the_input_in_the_output(peer, folder):
    text = "((Homo_sapiens,'Pan_paniscus'),(('Mus musculus','rat'),(e\u0301lan,E_coli|K12)));"
    [tree], path = parse_trees(text), folder / "fit.oddleaf"
    table = oddleaf.Triplets([["Homo_sapiens", "Pan_paniscus", "rat"]])
    results = [tree, oddleaf.fit([tree, tree]), oddleaf.fit([table, tree])]
    write_model(results[1], path)
    results += [read_model(path), pickle.loads(pickle.dumps(tree))]
    for result in results:
        assert PEERS[peer](result.to_newick()) == PEERS[peer](text)


@pytest.mark.parametrize("text", ["(a_b,'c_d');", "('a',\"b c\");", "(a b,c);", "('it''s',x=y);"])
def test_a_name_goes_out_as_it_came(text):
    [tree] = parse_trees(text)
    assert tree.to_newick() == text and pl.Series(list(tree.names)).to_list() == list(tree.names)


@pytest.mark.parametrize("peer", ["DendroPy", "Biopython"])
def test_a_bare_name_that_holds_a_quote_goes_out_in_quotes(peer):
    [tree] = parse_trees("((d'Arc/1,l'Est/2),5\"disc);")
    assert tree.to_newick() == "(('d''Arc/1','l''Est/2'),'5\"disc');"
    assert len(PEERS[peer](tree.to_newick())) == 3
    assert parse_trees(tree.to_newick())[0].names == tree.names == ("d'Arc/1", "l'Est/2", '5"disc')


def test_nexus_spellings_of_one_taxon_are_one_name():
    def names(*trees, taxa=""):
        commands = "".join(f"tree t = {tree};\n" for tree in trees)
        text = f"#NEXUS\n{taxa}begin trees;\n{commands}end;"
        return [tree.names for tree in parse_trees(text)]

    assert names("('Homo sapiens',Pan)", "(Homo_sapiens,pan)") == [("Homo sapiens", "Pan")] * 2
    assert names("(Pan,pan)", "(pan,x)") == [("Pan", "pan"), ("pan", "x")]
    listed = "begin taxa; taxlabels Pan pan x; end;\n"
    assert names("(Pan,x)", "(pan,x)", taxa=listed) == [("Pan", "x"), ("pan", "x")]


ONE, TWO = "\xe9", "e\u0301"


def test_unicodes_two_spellings_are_one_name(saved):
    [tree, other] = parse_trees(f"(({TWO},a),b);(({ONE},a),b);")
    assert tree.names == other.names == Tree(tree.parent, [TWO, "a", "b"]).names == (ONE, "a", "b")
    rows = [["a", "b", ONE], ["a", "b", TWO]]
    table = saved(f"a,b,c,odd\na,b,{ONE},{TWO}\na,b,{TWO},{ONE}\n")
    assert oddleaf.Triplets(rows).names == oddleaf.read_triplets(table).names == ("a", "b", ONE)
    assert tree.predict([[TWO, "a", "b"]]).tolist() == ["b"]
    assert audit_split(tree, [TWO, "a"], ["test", "train"]).partners == {ONE: "a"}
    assert oddleaf.ask([TWO, "a", "b"], lambda *_: TWO).predict([rows[0]]).tolist() == [ONE]
    learner = oddleaf.OnlineLearner([ONE, "a", "b"])
    learner.update("a", "b", TWO)
    assert learner.predict(ONE, "a", "b") == ONE
    for twice in (lambda: parse_trees(f"({ONE},{TWO});"), lambda: Tree([2, 2, -1], [ONE, TWO])):
        with pytest.raises(InputError, match="used twice"):
            twice()


def test_stored_files_that_hold_both_spellings_open_whole(tmp_path):
    names, model, learner = [ONE, TWO, "o\u0308"], tmp_path / "m.oddleaf", tmp_path / "l.json"
    write_model(Tree([3, 3, 4, 4, -1]), model)
    with zipfile.ZipFile(model) as archive:
        header, parent = json.loads(archive.read("oddleaf.json")), archive.read("parent")
    del header["spellings"]
    with zipfile.ZipFile(model, "w") as archive:
        archive.writestr("oddleaf.json", json.dumps(header | {"version": 1, "names": names}))
        archive.writestr("parent", parent)
    oddleaf.OnlineLearner("abc").save(learner)
    learner.write_text(json.dumps(json.loads(learner.read_text()) | {"names": names}))
    for opened in (read_model(model), oddleaf.OnlineLearner.load(learner).answers):
        assert opened.names == (ONE, TWO, "\xf6")
    assert read_model(model).predict([names]).tolist() == ["\xf6"]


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
    [back] = parse_trees(text)
    plain = ["".join(name) for name in back.names]  # without the quotes that they came in
    assert_same(replace(back, names=Names(plain)), tree)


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
