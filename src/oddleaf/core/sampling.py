"""Seeds."""

import numpy as np

from oddleaf.errors import InputError

Seed = int | np.random.Generator | np.random.RandomState | None


def generator(seed: Seed) -> np.random.Generator:
    """The generator for a caller's seed; None draws a fresh one."""
    if isinstance(seed, np.random.RandomState):  # it cannot spawn a generator for each chain
        seed = int(seed.randint(2**31 - 1))
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"a seed is a whole number from 0 up, not {seed!r}") from None
