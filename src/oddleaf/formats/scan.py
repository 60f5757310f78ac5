"""Compiled scanners for Newick and NEXUS text. They check syntax and leave meaning to Python."""

from typing import NamedTuple

import numpy as np

from oddleaf.kernels.arrays import Bytes, Flags, Ints, Longs
from oddleaf.kernels.jit import kernel, lean_kernel

_OPEN, _CLOSE, _COMMA, _COLON, _END, _EQUALS = b"(),:;="
_NOTE_OPEN, _NOTE_CLOSE, _QUOTE, _DOUBLE_QUOTE, _NEWLINE, _SPACE = b"[]'\"\n "

FAULTS = (
    "",
    "a quote opens here and never closes; close or remove it",
    "a comment opens here with [ and never closes; add the ]",
    "the tree ends before all its brackets close; it may be cut off",
    "this ) closes no bracket; put a name that holds brackets in single quotes",
    "a ( follows a name; put a name that holds brackets in single quotes, or add a comma",
    "a comma stands outside all brackets; this is not a Newick tree",
    "text follows a quoted name; double any quote inside a name, as in 'it''s'",
)
_OPEN_QUOTE, _OPEN_NOTE, _CUT_OFF, _STRAY_CLOSE, _STRAY_OPEN, _STRAY_COMMA, _AFTER_QUOTE = range(
    1, 8
)


class Nodes(NamedTuple):
    """The nodes of all trees, children first. Each has a NUL-ended label, and length, as text."""

    parent: Ints
    is_leaf: Flags
    span: Longs
    """Where the node's label, length and comments start and end."""
    labels: Bytes
    lengths: Bytes
    cursor: Longs
    """The numbers of nodes, of label bytes and of length bytes so far."""


def scan_newick(data: bytes) -> tuple[Nodes, str, int]:
    """The nodes in the text, and a fault with its offset if there is one."""
    most = sum(data.count(mark) for mark in b"(,;") + data.count(b"\n") + 1
    nodes = Nodes(
        np.empty(most, np.int32),
        np.empty(most, bool),
        np.empty((most, 2), np.int64),
        np.empty(len(data) + most, np.uint8),
        np.empty(len(data) + most, np.uint8),
        np.zeros(3, np.int64),
    )
    stacks = np.empty(most, np.int32), np.empty(most, np.int32)
    fault, offset = _scan(np.frombuffer(data, np.uint8), nodes, *stacks)
    n_nodes, label_bytes, length_bytes = nodes.cursor
    used = nodes._replace(
        parent=nodes.parent[:n_nodes],
        is_leaf=nodes.is_leaf[:n_nodes],
        labels=nodes.labels[:label_bytes],
        lengths=nodes.lengths[:length_bytes],
    )
    return used, FAULTS[fault], offset


@lean_kernel
def _scan(data: Bytes, nodes: Nodes, waiting: Ints, opened: Ints) -> tuple[int, int]:
    """`waiting` holds nodes whose parent is yet to come, and `opened` its size at each bracket."""
    at, depth, n_waiting, closed = 0, 0, 0, False
    while True:
        node, start, label_start = nodes.cursor[0], at, nodes.cursor[1]
        fault, at, blank = _read_fields(data, at, nodes)
        if fault:
            return fault, at
        mark = data[at] if at < len(data) else _END
        # Some programs leave out the semicolon between trees on lines of their own.
        ends = depth == 0 and closed and mark == _OPEN and _starts_line(data, at)
        if mark == _OPEN and not ends:
            if closed or not blank:
                return _STRAY_OPEN, at
            opened[depth], depth = n_waiting, depth + 1
        elif depth == 0 and mark != _END and not ends:
            return (_STRAY_COMMA if mark == _COMMA else _STRAY_CLOSE), at
        elif mark == _END and (depth > 0 or (at == len(data) and not closed and not blank)):
            return _CUT_OFF, at
        elif depth > 0 or closed or nodes.cursor[1] > label_start:
            while closed and n_waiting > opened[depth]:
                n_waiting -= 1
                nodes.parent[waiting[n_waiting]] = node
            _finish(nodes, not closed, start, at)
            waiting[n_waiting] = node
            n_waiting += depth > 0
            closed = mark == _CLOSE
            depth -= closed
        if at == len(data):
            return 0, at
        at += not ends


@lean_kernel
def _finish(nodes: Nodes, is_leaf: bool, start: int, end: int) -> None:
    node = nodes.cursor[0]
    nodes.parent[node], nodes.is_leaf[node] = -1, is_leaf
    nodes.span[node, 0], nodes.span[node, 1] = start, end
    nodes.labels[nodes.cursor[1]] = nodes.lengths[nodes.cursor[2]] = 0
    for counter in range(3):
        nodes.cursor[counter] += 1


@lean_kernel
def _starts_line(data: Bytes, at: int) -> bool:
    while at > 0 and data[at - 1] <= _SPACE and data[at - 1] != _NEWLINE:
        at -= 1
    return at > 0 and data[at - 1] == _NEWLINE


@lean_kernel
def _read_fields(data: Bytes, at: int, nodes: Nodes) -> tuple[int, int, bool]:
    """Copy a label and a length, up to the next bracket, comma or semicolon.

    Returns a fault, the offset reached, and whether there was nothing but blanks and comments.
    """
    text, field = nodes.labels, 1
    start = end = nodes.cursor[1]
    blank, was_quoted = True, False
    while at < len(data):
        byte = data[at]
        if byte == _OPEN or byte == _CLOSE or byte == _COMMA or byte == _END:
            break
        after = at + 1
        if byte == _NOTE_OPEN:
            after = _after_comment(data, at)
            if after < 0:
                return _OPEN_NOTE, at, blank
        elif byte == _COLON and field == 1:
            text, field, blank, was_quoted = nodes.lengths, 2, False, False
            start = end = nodes.cursor[2]
        elif byte <= _SPACE:
            # Blanks count only inside a name, and a wrapped line's end never does.
            if end > start and byte != _NEWLINE:
                text[end], end = byte, end + 1
        elif was_quoted:
            return _AFTER_QUOTE, at, blank
        elif blank and (byte == _QUOTE or byte == _DOUBLE_QUOTE):
            after = _after_quote(data, at)
            if after < 0:
                return _OPEN_QUOTE, at, blank
            at += 1
            while at < after - 1:
                text[end], end = data[at], end + 1
                at += 1 + (data[at] == byte)
            nodes.cursor[field], blank, was_quoted = end, False, True
        else:
            text[end], end = byte, end + 1
            nodes.cursor[field], blank = end, False
        at = after
    return 0, at, blank


@lean_kernel
def _after_comment(data: Bytes, start: int) -> int:
    depth = 0
    for at in range(start, len(data)):
        depth += int(data[at] == _NOTE_OPEN) - int(data[at] == _NOTE_CLOSE)
        if depth == 0:
            return at + 1
    return -1


@lean_kernel
def _after_quote(data: Bytes, start: int) -> int:
    at = start + 1
    while at < len(data):
        if data[at] == data[start]:
            if at + 1 == len(data) or data[at + 1] != data[start]:
                return at + 1
            at += 1
        at += 1
    return -1


def scan_nexus(data: bytes) -> tuple[Longs, bytes, str, int]:
    """Each command's start, first "=" and end; the text with its comments blanked; and a fault."""
    commands, bare, fault, offset = _scan_commands(
        np.frombuffer(data, np.uint8), data.count(b";") + 1
    )
    return commands, bare.tobytes(), FAULTS[fault], offset


@kernel
def _scan_commands(data: Bytes, most: int) -> tuple[Longs, Bytes, int, int]:
    commands, bare = np.empty((most, 3), np.int64), data.copy()
    at, start, equals, n_commands = 0, 0, -1, 0
    while at <= len(data):
        byte, after = data[at] if at < len(data) else _END, at + 1
        before = bare[at - 1] if at else _SPACE
        in_word = before > _SPACE and before not in (_OPEN, _CLOSE, _COMMA, _EQUALS, _END)
        if byte == _NOTE_OPEN:
            after = _after_comment(data, at)
            for inside in range(at, after):
                bare[inside] = _SPACE
        elif (byte == _QUOTE or byte == _DOUBLE_QUOTE) and not in_word:
            after = _after_quote(data, at)
        elif byte == _EQUALS and equals < 0:
            equals = at
        elif byte == _END:
            commands[n_commands, 0], commands[n_commands, 1] = start, equals
            commands[n_commands, 2] = at
            start, equals, n_commands = after, -1, n_commands + 1
        if after < 0:
            return commands[:0], bare, _OPEN_NOTE if byte == _NOTE_OPEN else _OPEN_QUOTE, at
        at = after
    return commands[:n_commands], bare, 0, 0
