import pytest

from oddleaf import InputError, InputWarning, read_hierarchy

EDGES = "life animal\nlife plant\nanimal cat\nanimal dog\nplant tree\ntree oak\n"


@pytest.mark.parametrize(
    "text",
    [
        EDGES,
        EDGES + "animal dog\n",
        "parent,child\r\n" + EDGES.replace(" ", ",").replace("\n", "\r\n"),
        "Child ID\tparent_id\n"
        + "".join("\t".join(line.split()[::-1]) + "\n" for line in EDGES.splitlines()),
    ],
)
def test_edge_lists(saved, text):
    assert read_hierarchy(saved(text)).to_newick() == "((cat,dog),oak);"


def test_several_parents_and_several_roots(saved):
    with pytest.warns(InputWarning) as notes:
        tree = read_hierarchy(saved(EDGES + "life pet\npet dog\nthing car\nthing bus\n"))
    assert tree.to_newick() == "(((cat,dog),oak),(car,bus));"
    assert ["1 node" in str(notes[0].message), "2 roots" in str(notes[1].message)] == [True] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a b\nb c\nc a\nc d\n", "cycle"),
        ("a a\n", "cycle"),
        ("a r\nb r\nc r\n", "swapped"),
        ("a b c\n", "two names"),
    ],
)
def test_what_is_no_hierarchy(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_hierarchy(saved(text))
