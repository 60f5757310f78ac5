"""The reader's fast steps against plain ones, and the ways in which programs write trees."""

import re
import struct
from decimal import Decimal
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddleaf import InputError, InputWarning, Tree, parse_trees, read_trees
from oddleaf.core.topology.assemble import assemble_traced
from oddleaf.formats.files.reading import Loaded
from oddleaf.formats.trees import newick_nodes
from oddleaf.formats.trees.newick_nodes import distinct_names
from oddleaf.formats.trees.tree_files import holds_trees
from tests.reference.trees import awkward, parse


def literally(text):
    """One tree of plain names, read token by token."""
    parent, fields, leaves, waiting = [], [], [], [[]]
    for mark, label, length in re.findall(r"([(),])([^(),:;]*):?([^(),;]*)", "," + text):
        if mark == "(":
            waiting.append([])
        if mark == ")":
            for child in waiting.pop():
                parent[child] = len(parent)
        elif label:
            leaves.append(len(parent))
        else:
            continue
        waiting[-1].append(len(parent))
        parent.append(-1)
        fields.append((label, length))
    supports = [float(f[0] or "nan") if i not in leaves else np.nan for i, f in enumerate(fields)]
    lengths = np.array([float(length or "nan") for _, length in fields])
    shape, old = assemble_traced(
        np.array(parent, np.int32), np.array(leaves, np.int32), None, lengths
    )
    names = [fields[leaf][0] for leaf in leaves]
    return Tree(shape, names, lengths=lengths[old], supports=np.array(supports)[old])


@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_many_trees_are_read_as_each_is_alone(batch, monkeypatch):
    monkeypatch.setattr(newick_nodes, "_BATCH", batch)
    rng, texts = np.random.default_rng(0), ["(((a:1):2,((b,c)7:1)8):1):4;", "((a));"]
    for tree in awkward():
        lengths, supports = rng.choice([np.nan, 0.25, 1 / 3], (2, len(tree.parent)))
        full = Tree(tree.parent, tree.names, lengths=lengths, supports=supports)
        texts += [tree.to_newick(), full.to_newick()]
    trees = parse_trees("\n".join(texts))
    for line, (tree, expected) in enumerate(zip(trees, map(literally, texts), strict=True), 1):
        assert (tree.names, tree.where.line) == (expected.names, line)
        for column in ("parent", "lengths", "supports"):
            np.testing.assert_equal(getattr(tree, column), getattr(expected, column))


def test_lengths_are_what_float_gives():
    rng = np.random.default_rng(0)
    written = ["0", "-0.0", "1e22", "1e23", "9007199254740993", "5e-324", "1" * 40, "0e999", "1.E2"]
    for value in (rng.random(3000) * 10.0 ** rng.integers(-110, 110, 3000)).tolist():
        halfway = (Decimal(value) + Decimal(np.nextafter(value, np.inf))) / 2
        written += [repr(value), f"{value:.20f}", f"{-value:.6e}"]
        written += [f"{halfway:.{digits}e}" for digits in (16, 17, 18, 26)]
    tree = parse("(" + ",".join(f"t{i}:{number}" for i, number in enumerate(written)) + ");")
    assert tree.lengths[:-1].tobytes() == struct.pack(f"{len(written)}d", *map(float, written))


@pytest.mark.parametrize("length", ["1e", "e5", ".", "-", "1_0", "inf", "1e999", "0x1", "1 2"])
def test_other_lengths_are_refused(length):
    with pytest.raises(InputError, match=re.escape(f"line 2: the branch length '{length}'")):
        parse(f"(a,\nb:{length});")


@pytest.mark.parametrize("n_trees", [1, 2])
@given(st.lists(st.text("ab杉", min_size=1, max_size=4), min_size=1, max_size=60))
def test_distinct_names(n_trees, given_names):
    text = bytearray("".join(name + "\0" for name in given_names).encode())
    with patch("oddleaf.formats.trees.newick_nodes._PIECE", 8):
        names, ids = distinct_names(text, None, n_trees)
    assert names == list(dict.fromkeys(given_names)) and [names[i] for i in ids] == given_names


@pytest.mark.parametrize(
    "written, expected",
    [
        ("  3  1\n\n((a,b),c);", "((a,b),c);"),
        ("100\t-8.5e2\t((a,b),c);", "((a,b),c);"),
        ("[ lh=-12.5 ]((a,b),c);", "((a,b),c);"),
        ("[&W3.5](a,b);", "[&W 3.5] (a,b);"),
        ("((a,b)'[q1=0.5;pp1=0.75;pp2=0.1]':1,c);", "((a,b)0.75:1,c);"),
        ("((a,b)Node2/71.5/88,c)Node1;", "((a,b)'88:Node2',c)Node1;"),
        ('((a,b)[&label="95"]:1,c);', "((a,b)95:1,c);"),
        ("((a,b):1[&&NHX:name=x:support=60],c);", "((a,b)60:1,c);"),
        ('(a[&plot="x[1"],b[&plot="2]y",n=1],c);', "(a,b,c);"),
        ("(a[it's],b[it's],c);", "(a,b,c);"),
        ("(a:NA,b:NaN,c:1);", "(a,b,c:1);"),
        ("(1:1,2:2,3:3);", "(1:1,2:2,3:3);"),
        ("(a\r\nb,'c\r\nd');", "(ab,'c\r\nd');"),
    ],
)
def test_dialects(written, expected):
    assert parse(written).to_newick() == expected


@pytest.mark.parametrize(
    "written, expected, said",
    [
        ("Best tree, run 2\n# (final)\n(a,b);", "(a,b);", "line 1: text .* 'Best tree, run 2"),
        ("\ngene7(a,b);", "(a,b);", "line 2: text before a tree is passed over: 'gene7'"),
        ("Iteration\tpsi\n0\t(a[&index=1],b);", "(a,b);", "Iteration"),
        ("(a,b);\n\n// end of file\nIt's so, too", "(a,b);", "line 3: text after the last tree"),
        ("([Genus]_x,b);", "(_x,b);", "a comment is cut from the tip '_x'"),
        ("(chr1:100:0.5,b);", "(chr1:0.5,b);", "'chr1:100:0.5' is read as a tip, a support"),
    ],
)
def test_what_is_left_out_gets_a_note(written, expected, said):
    with pytest.warns(InputWarning, match=said):
        assert parse(written).to_newick() == expected


@pytest.mark.parametrize(
    "written, said",
    [
        ("(a:0,5,b:0,25,c:1,5);", "'0,5' has a decimal comma"),
        ("(a,b);\n#(a,c);", "line 2: a tree follows a #"),
        ("(a,b); the end\n", "line 1: there is no tree in this text"),
        ("(a,b);\ngene2 (a,", "line 2: .* cut off"),
        ("(a,b);\n(a,c);\n(c,b,c);", "line 3: the same name is used twice: 'c'"),
        ("ash(2);", r"a \( follows a name"),
        ("as in (Doe, 2001) and", r"a \( follows a name"),
        ("(a,b);\n[&W -1] (a,b);", "line 2: the tree's weight '-1'"),
        ("((a:1e308):1e308,b);", "add up to more"),
        ("(a,\ud800);", "half of a character"),
        ('<?xml version="1.0"?>\n<phyloxml xmlns="x"><clade/></phyloxml>', "this is phyloXML"),
        ("<nex:nexml><otus/></nex:nexml>", "this is NeXML"),
        ("<!DOCTYPE html>\n<p>a&amp;b</p>", "this is a web page"),
        ('{"tree": "((a,b),c);", "version": 3}', "this is JSON"),
        (">a (strain 1)\nACGT\n>b\nACGA\n", "this is FASTA"),
        (" 2 12\nash  ACGTACGTACGT\nelm  ACGTACGTACGA\n", "this is an alignment"),
    ],
)
def test_messages_name_the_cause(written, said):
    with pytest.raises(InputError, match=said):
        parse_trees(written)


@pytest.mark.parametrize(
    "name, content, expected",
    [
        ("intree", "2\n(a,b);\n(a,c);\n", True),
        ("run.treefile", "gene (a,b);", True),
        ("export.txt", "[a [b] c]\n#NEXUS\n", True),
        ("export.xml", "<phyloxml/>", True),
        ("tree", "a,b,odd\n", False),
        ("answers.csv", "(a),b,c\n", False),
    ],
)
def test_trees_are_told_from_tables(name, content, expected, saved):
    assert holds_trees(Loaded(saved(content, name))) == expected


def test_clades_keep_their_names(saved):
    [tree] = read_trees(saved("(((a,b)'90:g__X',c)Node2/80,d)95;", "tree.nwk"))
    assert tree.clade_labels[4:].tolist() == ["g__X", "Node2", ""]
    assert tree.supports[4:].tolist() == [90, 80, 95]
