"""Lines of text as rows of bits, a block at a time: tables of 0 and 1, and lists of k-mers."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from oddleaf.core.names import Names
from oddleaf.core.tip_features import Block, packed
from oddleaf.errors import InputError, Location, count, note, some

Lines = Iterator[list[bytes]]

_KMER_LINE = re.compile(rb"\s*[^\s,;]+[ \t]+\|(?:[ \t]+\S+:\d|[ \t]*[\r\n])")
_CELLS = 2**24  # of a list of k-mers, unpacked at a time


class Irregular(Exception):
    """A line is no name followed by one plain 0 or 1 under each title."""

    def __init__(self, line: int) -> None:
        self.line = line


def table_blocks(text: Lines, tips: Names) -> tuple[list[str], Iterator[Block]]:
    """The titles over a table's cells, and its rows. The column of names may lack a title, as in R.

    Such a row ends in a fixed number of bytes, so it is checked and packed without being split.
    """
    header, *first = next(text, [b""])
    while not first and (more := next(text, None)):
        first = more
    row = first[0].rstrip() if first else b""
    separator = row[-2:-1]
    if separator not in (b"\t", b",", b";", b" "):
        raise Irregular(2)
    titles, width = _cells(header, separator, 1), len(_cells(row, separator, 2)) - 1
    if not width or len(titles) - width not in (0, 1) or set(titles[1:]) <= {"0", "1"}:
        raise Irregular(1)
    if len(titles) > width and tips.has(titles[0]):  # then the first column holds no names
        raise Irregular(1)
    return titles[-width:], _rows(chain([first], text), separator, width)


def _rows(text: Lines, separator: bytes, width: int) -> Iterator[Block]:
    one, before = int.from_bytes(separator + b"1", "little"), 1
    for lines in text:
        rows = [(n, own) for n, line in enumerate(lines, before + 1) if (own := line.rstrip(b"\r"))]
        before += len(lines)
        names = [_name(row[: -2 * width], separator, number) for number, row in rows]
        cells = np.frombuffer(b"".join(row[-2 * width :] for _, row in rows), "<u2")
        if not (plain := (cells | 0x100) == one).all():
            raise Irregular(rows[int(plain.argmin()) // width][0])
        yield names, packed((cells == one).reshape(-1, width))


def _name(text: bytes, separator: bytes, line: int) -> str:
    if text.isalnum():
        return text.decode()
    if len(cells := _cells(text, separator, line)) != 1:
        raise Irregular(line)
    return cells[0]


def _cells(text: bytes, separator: bytes, line: int) -> list[str]:
    try:
        row = text.decode("utf-8-sig").rstrip("\r")
        return [cell.strip() for cell in next(csv.reader([row], delimiter=separator.decode()))]
    except (UnicodeError, csv.Error):
        raise Irregular(line) from None


def is_kmer_list(start: bytes) -> bool:
    """Whether a file starts as `ACGT | first:1 second:1` does."""
    return _KMER_LINE.match(start) is not None


class _Places(dict[bytes, int]):
    """The tip of each entry such as `first:1`; -1 if it is none, or if its count is 0."""

    def __init__(self, tips: Names) -> None:
        self._tips, self.unknown = tips, dict[str, None]()
        self.seen = np.zeros(len(tips), bool)

    def __missing__(self, entry: bytes) -> int:
        name, colon, times = entry.decode(errors="replace").rpartition(":")
        name = name if colon else times
        if (place := int(self._tips.find([name])[0])) < 0:
            self.unknown[name] = None
        else:
            self.seen[place] = True
        self[entry] = -1 if colon and times == "0" else place
        return self[entry]


def kmer_blocks(text: Lines, tips: Names) -> Iterator[Block]:
    """The k-mers of a list for pyseer. As there, a tip lacks each k-mer that does not list it."""
    places, names, rows = _Places(tips), list[str](), []
    lines = (line for block in text for line in b"\n".join([*block, b""]).splitlines())
    for number, line in enumerate(lines, 1):
        if not (words := line.split()):
            continue
        if words[1:2] != [b"|"]:
            how = "write it as ACGT | first:1 second:1"
            raise InputError(f"this line lists no k-mer's tips; {how}", Location(None, number))
        names.append(words[0].decode(errors="replace"))
        rows.append(np.zeros(len(tips) + 1, bool))
        rows[-1][np.fromiter(map(places.__getitem__, words[2:]), np.intp)] = True
        if len(rows) * len(tips) >= _CELLS:
            yield names, packed(np.array(rows)[:, :-1])
            names, rows = [], []
    if rows:
        yield names, packed(np.array(rows)[:, :-1])
    if not places.seen.any():
        cause = f"the k-mers list {some(places.unknown, 3)}, and the ids are {some(tips, 3)}"
        raise InputError(f"{cause}; they must match letter for letter")
    if unseen := tips.array[~places.seen].tolist():
        lacking = f"no k-mer lists {count(len(unseen), 'id')}, such as {some(unseen, 3)}"
        others = f"; it lists others, such as {some(places.unknown, 3)}" * bool(places.unknown)
        note(f"{lacking}, which thus lack all of them{others}")
