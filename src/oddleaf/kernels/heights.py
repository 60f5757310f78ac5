"""The heights and depths of nodes, in a parent array where parents follow their children."""

import numpy as np

from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.kernels.jit import interpreted_up_to, kernel


@interpreted_up_to(parent=5000)
@kernel
def longest_paths(parent: Ints, lengths: Floats) -> Floats:
    """Return the length of each node's longest path down to a leaf, in O(n).

    `lengths[node]` is the length of the branch above the node.
    """
    height = np.zeros(len(parent))
    for node in range(len(parent) - 1):
        height[parent[node]] = max(height[parent[node]], height[node] + lengths[node])
    return height


@interpreted_up_to(parent=5000)
@kernel
def depths(parent: Ints) -> Floats:
    """Return each node's number of ancestors, in O(n)."""
    depth = np.zeros(len(parent))
    for node in range(len(parent) - 2, -1, -1):
        depth[node] = depth[parent[node]] + 1
    return depth
