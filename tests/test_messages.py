"""Messages speak the caller's language, and warnings point at the caller's line."""

import ast
import re
from pathlib import Path

import pytest

import oddleaf
from oddleaf.audit import audit_split
from oddleaf.cli import main
from oddleaf.estimators import TripletTree

SOURCE = Path(oddleaf.__file__).parent


def texts_in(node):
    """Every string that is no docstring, and is not given to `argument` or `for_caller`."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if not is_docstring and getattr(getattr(node, "func", None), "id", "") not in (
        "argument",
        "for_caller",
    ):
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


def test_only_the_command_line_names_its_flags():
    found = [
        (path.name, text)
        for path in SOURCE.rglob("*.py")
        if "cli" not in path.relative_to(SOURCE).parts
        for text in texts_in(ast.parse(path.read_text(encoding="utf-8")))
        if re.search(r"(?<![\w-])--[a-z]{2}", text)
    ]
    assert not found


def test_one_message_names_an_argument_or_a_flag(saved, capsys):
    tree, table = saved("((a,b),(c,d));", "t.nwk"), saved("id,split\na,x\nb,y\nc,x\nd,y\n")
    with pytest.raises(oddleaf.InputError, match="with test='VALUE'"):
        audit_split(oddleaf.read_trees(tree)[0], list("abcd"), list("xyxy"))
    with pytest.raises(SystemExit):
        main(["audit", str(tree), str(table)])
    assert "with --test VALUE" in capsys.readouterr().err


@pytest.mark.parametrize(
    "call",
    [
        lambda saved: oddleaf.fit(oddleaf.parse_trees("((a,b),c_d); ((a,b),'c d');")),
        lambda saved: oddleaf.read_triplets(saved("cat,dog,oak\ncat,dog,elm\n")),
        lambda saved: oddleaf.read_trees(saved("((a,b),c);\nthe end", "t.nwk")),
        lambda saved: TripletTree().fit([list("abc")]).predict([list("abd")]),
    ],
)
def test_a_warning_points_at_the_callers_line(call, saved):
    with pytest.warns(oddleaf.InputWarning) as notes:
        call(saved)
    assert {(note.filename, note.lineno) for note in notes} == {
        (__file__, call.__code__.co_firstlineno)
    }
