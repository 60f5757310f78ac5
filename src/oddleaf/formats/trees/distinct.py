"""The distinct names in a long list, found before any of them becomes a Python string."""

import secrets

import numpy as np

from oddleaf.kernels.arrays import Bytes, Ints, Longs
from oddleaf.kernels.jit import lean_kernel

_LOW = 2**31 - 1
_PIECE = 2**16


def distinct_names(text: bytearray, n_names: int) -> tuple[list[str], Ints]:
    """The distinct ones among NUL-ended names, in order, and each name's index in them.

    The text is used up.
    """
    data, ids = np.frombuffer(text, np.uint8), np.empty(n_names, np.int32)
    hashes = np.empty(n_names, np.int64)
    # Fresh multipliers, so that no file can be made to collide; the result does not depend on them.
    _hash(data, hashes, *(secrets.randbits(30) | 1 for _ in range(2)))
    # In one large tree all differ. Sorting shows that sooner than a table, which misses the cache.
    if np.diff(np.sort(hashes)).all():
        ids, used = np.arange(n_names, dtype=np.int32), len(text)
    else:
        table, starts = np.zeros(2 << n_names.bit_length(), np.int32), np.zeros(n_names + 1, int)
        used = _number(data, hashes, ids, table, starts)
    del data, hashes, text[used:]
    return _take_names(text), ids


def _take_names(text: bytearray) -> list[str]:
    """A piece at a time, so that the text shrinks as the strings take its room."""
    names = []
    while text:
        end = text.find(0, min(_PIECE, len(text) - 1))
        names += text[:end].decode().split("\0")
        del text[: end + 1]
    return names


@lean_kernel
def _hash(text: Bytes, hashes: Longs, first_factor: int, second_factor: int) -> None:
    at = 0
    for name in range(len(hashes)):
        first = second = 0
        while text[at]:
            first = (first + int(text[at])) * first_factor
            second = (second + int(text[at])) * second_factor
            first, second, at = (first ^ first >> 29) & _LOW, (second ^ second >> 29) & _LOW, at + 1
        hashes[name], at = first << 31 | second, at + 1


@lean_kernel
def _number(text: Bytes, hashes: Longs, ids: Ints, table: Ints, starts: Longs) -> int:
    """Move each new name to the front; `table` holds its number plus 1. Returns where they end."""
    at = n_distinct = 0
    for name in range(len(ids)):
        start = end = starts[n_distinct]
        while text[at]:
            text[end], at, end = text[at], at + 1, end + 1
        text[end], at = 0, at + 1
        slot = hashes[name] & len(table) - 1
        while table[slot]:
            other, own = starts[table[slot] - 1], start
            while own <= end and text[other] == text[own]:
                other, own = other + 1, own + 1
            if own > end:
                break
            slot = slot + 1 & len(table) - 1
        if table[slot] == 0:
            n_distinct += 1
            table[slot], starts[n_distinct] = n_distinct, end + 1
        ids[name] = table[slot] - 1
    return int(starts[n_distinct])
