"""Tree files, Newick or NEXUS."""

import re

from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, Location, count
from oddleaf.formats.files import FilePath, Loaded, name_of, read_utf8
from oddleaf.formats.newick import Text, parse_newick
from oddleaf.formats.nexus import parse_nexus
from oddleaf.formats.output import writing

_NEWICK = re.compile(rb"(?:\s|\[[^\]]*\])*+\(")
_NEXUS = re.compile(rb"(?:\s|\[[^\]]*\])*+(?:#nexus|begin\s+\w+\s*;)", re.IGNORECASE)


def holds_trees(file: Loaded) -> bool:
    """Whether a file is meant as trees, not as a table: by its start, or else by its ending."""
    name = name_of(file).lower().removesuffix(".gz")
    if _NEXUS.match(file.data) or name.endswith((".nwk", ".newick", ".tre", ".tree", ".trees")):
        return True
    in_table = name.endswith((".csv", ".tsv")) and not file.data[-100:].rstrip().endswith(b");")
    return _NEWICK.match(file.data) is not None and not in_table


def read_trees(path: FilePath) -> list[Tree]:
    """Every tree in a Newick or NEXUS file, with its lengths, supports and weight."""
    return trees_in(read_utf8(path), name_of(path))


def parse_trees(text: str) -> list[Tree]:
    """Every tree in Newick or NEXUS text.

    >>> parse_trees("((cat, dog), 'oak tree');")[0].names
    ('cat', 'dog', 'oak tree')
    """
    if "\0" in text:
        raise InputError("Newick text cannot hold a NUL character")
    return trees_in(text.removeprefix("\ufeff").replace("\r\n", "\n").encode(), "text")


def trees_in(data: bytes, file: str) -> list[Tree]:
    """Every tree in a file's text."""
    parse = parse_nexus if _NEXUS.match(data) else parse_newick
    trees = list(parse(Text(data, file)))
    if not trees:
        raise InputError("there is no tree in it; expected Newick or NEXUS", Location(file, 1))
    return trees


def read_tree(path: FilePath) -> Tree:
    """The only tree in a file."""
    return only_tree(read_trees(path))


def only_tree(trees: list[Tree]) -> Tree:
    """The one tree that was read."""
    first, *more = trees
    if more:
        cause = f"the file holds {count(1 + len(more), 'tree')}, and one is needed; keep just one"
        raise InputError(cause, more[0]._where)
    return first


def write_tree(tree: Tree, path: FilePath) -> None:
    """Write Newick."""
    with writing(path) as stream:
        stream.write(f"{tree.to_newick()}\n".encode())
