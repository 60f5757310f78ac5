"""Numbering the distinct cells of a table, so that its rows can be held as integers.

Polars' categoricals do the same, but take several times as long as reading the file.
"""

import secrets
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy import uint64
from numpy.typing import NDArray

from oddleaf.kernels.arrays import Ints, Longs
from oddleaf.kernels.jit import lean_kernel

Words: TypeAlias = NDArray[np.int64]
"""Cells of UTF-8, each followed by one to eight zero bytes, so that it ends with a word."""

_FREE, _BATCH, _MIXER = -1, 256, 0x2545F4914F6CDD1D


class Pool:
    """A hash table of cells, numbered in order of appearance. The empty cell is 0."""

    def __init__(self) -> None:
        self._slots = np.full(1, _FREE, np.int64)  # where a cell's words start, and its number
        self._words = np.empty(0, np.int64)
        self._n_words = self._n_cells = 0
        self._salt = secrets.randbits(62)  # so that no file is slow at every run
        self.numbers(np.zeros(1, np.int64), 1)

    def numbers(self, words: Words, n_cells: int) -> Ints:
        """The number of each cell."""
        if self._n_words + len(words) > len(self._words):
            self._words = np.pad(self._words[: self._n_words], (0, self._n_words + 2 * len(words)))
        if 2 * (self._n_cells + n_cells) > len(self._slots):
            self._slots = np.full(2 << (self._n_cells + n_cells).bit_length(), _FREE, np.int64)
            known = self._words[: self._n_words], self._n_cells
            self._n_words = self._n_cells = 0
            self._enter(*known)
        return self._enter(words, n_cells)

    def _enter(self, words: Words, n_cells: int) -> Ints:
        hashes, numbers = np.empty(n_cells, np.int64), np.empty(n_cells, np.int32)
        _hash(words, self._salt, hashes)
        self._n_words, self._n_cells = _look_up(
            words, hashes, self._slots, self._words, self._n_words, self._n_cells, numbers
        )
        return numbers

    def texts(self) -> pl.Series:
        """The text of each number."""
        letters = self._words[: self._n_words].view(np.uint8)
        kept = letters != 0
        kept[7::8] = True  # one zero after each cell
        return pl.Series([letters[kept][:-1].tobytes()]).cast(pl.String).str.split("\0")[0]


@lean_kernel
def _hash(words: Words, salt: int, hashes: Longs) -> None:
    cell, mixed = 0, 0
    for word in words:
        part = (word ^ salt) * _MIXER
        mixed = 9 * mixed + (part ^ (part >> 32))
        hashes[uint64(cell)] = (mixed * _MIXER) >> 30
        goes_on = word >> 56 != 0
        cell, mixed = cell + 1 - goes_on, mixed if goes_on else 0


@lean_kernel
def _look_up(
    words: Words, hashes: Longs, slots: Longs, known: Words, n_words: int, n_cells: int, out: Ints
) -> tuple[int, int]:
    # An unsigned index spares Numba's test for a negative one.
    at, mask = 0, len(slots) - 1
    for first in range(0, len(hashes), _BATCH):
        batch = range(first, min(first + _BATCH, len(hashes)))
        # Loads that wait for nothing overlap, and bring what the batch needs into the cache.
        for cell in batch:
            out[uint64(cell)] = slots[uint64(hashes[uint64(cell)] & mask)] >> 32
        for cell in batch:
            out[uint64(cell)] = known[out[uint64(cell)]]
        for cell in batch:
            slot, size = hashes[uint64(cell)] & mask, 1
            while words[uint64(at + size - 1)] >> 56:
                size += 1
            while slots[uint64(slot)] != _FREE:
                start, difference = slots[uint64(slot)] >> 32, 0
                for word in range(size):
                    difference = known[uint64(start + word)] ^ words[uint64(at + word)]
                    if difference:
                        break
                if not difference:
                    break
                slot = (slot + 1) & mask
            if slots[uint64(slot)] == _FREE:
                slots[slot] = n_words << 32 | n_cells
                for word in range(size):
                    known[n_words + word] = words[at + word]
                n_words, n_cells = n_words + size, n_cells + 1
            out[uint64(cell)], at = slots[uint64(slot)] & 0xFFFFFFFF, at + size
    return n_words, n_cells
