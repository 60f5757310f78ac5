"""Seeds, and random questions."""

import numpy as np

from oddleaf.errors import InputError
from oddleaf.kernels.arrays import Ints

Seed = int | np.random.Generator | np.random.RandomState | None


def generator(seed: Seed) -> np.random.Generator:
    """The generator for a caller's seed; None draws a fresh one."""
    if isinstance(seed, np.random.RandomState):  # it cannot spawn a generator for each chain
        seed = int(seed.randint(2**31 - 1))
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"a seed is a whole number from 0 up, not {seed!r}") from None


def three_different(n_items: int | Ints, rows: int, rng: np.random.Generator) -> Ints:
    """Three different numbers below `n_items` a row, in random order."""
    a, b, c = (rng.integers(n_items - taken, size=rows, dtype=np.int32) for taken in range(3))
    b += b >= a
    c += c >= np.minimum(a, b)
    c += c >= np.maximum(a, b)
    return np.column_stack([a, b, c])


def three_nearby(n_items: Ints, power: float, rng: np.random.Generator) -> Ints:
    """Three different places a row, from a stretch of random width: uniform ones are seldom near.

    With `power` 1 all scales of width are equally likely; a lower one favours the wide ones.
    """
    width = np.rint(3 * (n_items / 3) ** (rng.random(len(n_items)) ** power)).astype(np.int32)
    offset = rng.integers(3 - width, n_items - 2, dtype=np.int32).clip(0, n_items - width)
    return three_different(width, len(width), rng) + offset[:, None]
