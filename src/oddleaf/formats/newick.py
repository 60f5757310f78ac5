"""Newick text to trees. `Tree.to_newick` writes it."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from oddleaf.core.reshape import assemble
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, Location, quoted
from oddleaf.formats.scan import scan_newick
from oddleaf.kernels.arrays import Bytes, Floats, Longs

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
# IQ-TREE writes 71.5/88 with the bootstrap last, and GTDB 88:p__Name.
_SUPPORT_LABEL = re.compile(rf"(?:(?:{_NUMBER})?/)*({_NUMBER})(?::.*)?", re.ASCII)
_SUPPORT_COMMENT = re.compile(
    rf"(?:\[|[&,](?:posterior|prob|support|bootstrap|label)=|:B=)({_NUMBER})[\],:]".encode()
)
_WEIGHT = re.compile(rb"\[&W\s+([^\]]*)\]", re.IGNORECASE)
_ROOTING = re.compile(rb"\[&([RU])\]", re.IGNORECASE)
_PREFIX = re.compile(rb"(?:[\s;]+|\[[^\]]*\])*")


class Text:
    """Part of a file, which can say on what line an offset lies."""

    def __init__(self, data: bytes, file: str, first_line: int = 1) -> None:
        self.data, self._file = data, file
        self._offset, self._line = 0, first_line

    def where(self, offset: int) -> Location:
        """Counts from the last offset asked for, so a walk through the text is linear."""
        low, high = sorted((self._offset, offset))
        self._line += self.data.count(b"\n", low, high) * (1 if offset > self._offset else -1)
        self._offset = offset
        return Location(self._file, self._line)


def parse_newick(text: Text, translate: Mapping[str, str] | None = None) -> Iterator[Tree]:
    """Every tree in the text. `translate` renames tips, as a NEXUS file's table does."""
    nodes, fault, offset = scan_newick(text.data)
    if fault:
        raise InputError(fault, text.where(min(offset, len(text.data.rstrip()))))
    labels = np.array(_fields(nodes.labels), dtype=object)
    supports = np.full(len(labels), np.nan)
    inner = np.flatnonzero(~nodes.is_leaf)
    supports[inner] = [_support(label) for label in labels[inner]]
    if b"[" in text.data:
        for node in inner[np.isnan(supports[inner])]:
            found = _SUPPORT_COMMENT.search(text.data, *nodes.span[node])
            supports[node] = float(found[1]) if found else np.nan
    lengths = _lengths(_fields(nodes.lengths), supports, text, nodes.span[:, 1])
    clades = _clade_names(labels, inner)
    first, start = 0, 0
    for root in np.flatnonzero(nodes.parent < 0).tolist():
        own = slice(first, root + 1)
        leaves = np.flatnonzero(nodes.is_leaf[own]).astype(np.int32)
        names = labels[own][leaves].tolist()
        if "" in names:
            where = text.where(int(nodes.span[first + leaves[names.index("")], 1]))
            raise InputError("a tip has no name; name it, or remove the spare comma", where)
        if translate:
            names = _translated(names, translate)
        prefix = _prefix(text.data, start)
        where = text.where(start + len(prefix))
        parent = nodes.parent[own] - np.int32(first)
        parent[-1] = -1
        try:
            tree = assemble(
                parent,
                names,
                leaves,
                lengths=lengths[own],
                supports=supports[own],
                weight=_weight(prefix),
                labels=None if clades is None else clades[own],
            )
        except InputError as error:
            raise InputError(str(error), where) from None
        rooting = _ROOTING.search(prefix)
        tree._where, tree._unrooted = where, rooting[1] in b"Uu" if rooting else None
        yield tree
        first, start = root + 1, int(nodes.span[root, 1])


def _fields(text: Bytes) -> list[str]:
    return text.tobytes().decode().split("\0")[:-1]


def _prefix(data: bytes, start: int) -> bytes:
    found = _PREFIX.match(data, start)
    return found[0] if found else b""


def _translated(names: list[str], translate: Mapping[str, str]) -> list[str]:
    if all(name in translate for name in names):
        return [translate[name] for name in names]
    # Some programs write the table, and then use the names; those may look like its keys.
    known = set(translate.values())
    return [name if name in known else translate.get(name, name) for name in names]


def _clade_names(labels: NDArray[np.object_], inner: Longs) -> NDArray[np.object_] | None:
    """What the inner labels say besides a support; None if that is nothing."""
    written = labels[inner].tolist()
    names = {
        label: label.partition(":")[2] if _SUPPORT_LABEL.fullmatch(label) else label
        for label in set(written)
    }
    if not any(names.values()):
        return None
    clades = np.full(len(labels), "", object)
    clades[inner] = [names[label] for label in written]
    return clades


@lru_cache(maxsize=4096)
def _support(label: str) -> float:
    found = _SUPPORT_LABEL.fullmatch(label)
    return float(found[1]) if found and np.isfinite(float(found[1])) else np.nan


def _lengths(fields: list[str], supports: Floats, text: Text, offsets: np.ndarray) -> Floats:
    """The branch lengths. A support written before one, as in :1.00:0.04, goes to `supports`."""
    try:
        lengths = np.array([float(field) if field else np.nan for field in fields])
        if not np.isinf(lengths).any() and "_" not in "".join(fields):
            return lengths
    except ValueError:
        lengths = np.empty(len(fields))
    for node, field in enumerate(fields):
        found = re.fullmatch(rf"(?:({_NUMBER})\s*:\s*)?({_NUMBER}|nan|)", field, re.I | re.ASCII)
        if not found or np.isinf(float(found[2] or 0)):
            cause = f"the branch length {quoted(field)} is not a number"
            remedy = "correct it, or put a name that holds a colon in single quotes"
            raise InputError(f"{cause}; {remedy}", text.where(int(offsets[node])))
        lengths[node] = float(found[2] or "nan")
        if found[1]:
            supports[node] = float(found[1])
    return lengths


def _weight(prefix: bytes) -> float:
    found = _WEIGHT.search(prefix)
    if not found:
        return 1.0
    written = found[1].decode().replace(" ", "")
    try:
        return float(Fraction(written)) if "/" in written else float(written)
    except (ValueError, ZeroDivisionError, OverflowError):
        raise InputError(f"the tree's weight {quoted(written)} is not a number") from None
