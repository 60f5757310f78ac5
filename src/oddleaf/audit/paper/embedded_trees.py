"""The largest complete tree around a test leaf whose other leaves are all train leaves.

An embedded tree branches at the same levels along all its paths, or it would lose the symmetry that
Theorem 4 uses. A set of levels is a bit mask, with bit 0 for the level just above the leaves.
"""

import numpy as np

from oddleaf.kernels.arrays import Flags


class Embeddings:
    """The search for one configuration: O(m log m) to prepare, and O(m) for each test leaf."""

    def __init__(self, config: str) -> None:
        fits = (np.array(list(config)) == "0")[:, None]
        self._fits: list[Flags] = []
        """`[height][node, levels]`: whether train leaves under the node can branch just there."""
        while len(fits) > 1:
            self._fits.append(fits)
            fits = np.hstack([fits[::2] | fits[1::2], fits[::2] & fits[1::2]])
        self._branchings = np.bitwise_count(np.arange(len(config)))

    def best_levels(self, leaf: int) -> int:
        """The most levels at which a tree around the leaf can branch."""
        possible = np.ones(1, bool)
        for height, fits in enumerate(self._fits):
            possible = np.append(possible, possible & fits[(leaf >> height) ^ 1])
        return int(np.argmax(self._branchings * possible))

    def leaves(self, leaf: int) -> list[int]:
        """The positions of that tree's leaves, from left to right."""
        chosen = self.best_levels(leaf)
        nodes: list[int] = []
        for height, fits in reversed(list(enumerate(self._fits))):
            below = chosen % (1 << height)
            if chosen >> height & 1:
                nodes = [2 * node + turn for node in nodes for turn in (0, 1)]
                nodes.append((leaf >> height) ^ 1)
            else:
                nodes = [2 * node + int(not fits[2 * node, below]) for node in nodes]
        return sorted([leaf, *nodes])
