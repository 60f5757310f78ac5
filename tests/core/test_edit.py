import numpy as np
import pytest

from oddleaf import InputError, InputWarning, Tree, collapse, reroot
from tests.reference import trees as slow
from tests.reference.trees import awkward, clades, parse


def splits(tree):
    """Each branch of the unrooted tree, with its length."""
    found, everything = {}, frozenset(tree.names)
    for side, length in zip(slow.leaves_under(tree)[:-1], tree.lengths, strict=False):
        split = frozenset([side, everything - side])
        found[split] = found.get(split, 0) + length
    return found


@pytest.mark.parametrize("tree", awkward(3), ids=repr)
def test_rerooting_on_either_side_of_any_branch_keeps_the_unrooted_tree(tree):
    tree = Tree(tree.parent, tree.names, lengths=np.arange(len(tree.parent)) + 1.0)
    for split in splits(tree):
        for side in split:
            rooted = reroot(tree, [*side, "absent"])
            assert splits(rooted) == splits(tree)
            at_root = np.flatnonzero(rooted.parent == len(rooted.parent) - 1)
            assert {slow.leaves_under(rooted)[node] for node in at_root} == split


def test_supports_stay_with_their_branches():
    rooted = reroot(parse("[&W 2] (a,b,(c,(d,e)70)90);"), "e")
    assert rooted.to_newick() == "[&W 2.0] ((((a,b)90,c)70,d),e);"


def test_an_outgroup_may_resolve_a_polytomy():
    assert clades(reroot(parse("(a,b,c,d,e);"), ["a", "b"])) == clades(parse("((a,b),(c,d,e));"))


def test_a_scattered_or_absent_outgroup():
    tree = parse("((a,b),(c,d),e);")
    with pytest.warns(InputWarning, match="'c' roots it"):
        assert clades(reroot(tree, ["c", "a"])) == clades(reroot(tree, "c"))
    with pytest.raises(InputError, match="no tip of the outgroup"):
        reroot(tree, "z")


def test_collapse():
    tree = parse("(((a:1,b:1)49:1,c:1)50:1,(d:1,e:1):1)10;")
    assert collapse(tree, 50).to_newick() == "((a:2,b:2,c:1)50:1,(d:1,e:1):1)10;"
