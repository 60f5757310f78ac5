"""Distances from each node to the leaves, and to the root."""

import numpy as np

from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.kernels.jit import kernel


@kernel
def longest_paths(parent: Ints, lengths: Floats) -> Floats:
    """Each node's longest path to a leaf, given the length of the branch above each. O(n)."""
    height = np.zeros(len(parent))
    for node in range(len(parent) - 1):
        height[parent[node]] = max(height[parent[node]], height[node] + lengths[node])
    return height


@kernel
def depths(parent: Ints) -> Floats:
    """Each node's number of ancestors. O(n)."""
    depth = np.zeros(len(parent))
    for node in range(len(parent) - 2, -1, -1):
        depth[node] = depth[parent[node]] + 1
    return depth
