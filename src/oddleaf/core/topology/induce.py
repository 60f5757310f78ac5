"""The trees that one tree induces on groups of its leaves."""

import numpy as np

from oddleaf.core.topology.topology import Topology
from oddleaf.kernels.arrays import Ints
from oddleaf.kernels.jit import interpreted_up_to, kernel


def induce(tree: Topology, leaves: Ints, group: Ints | None = None) -> tuple[Topology, Ints]:
    """The shape induced on k leaves, in O(k log k), and for each of its nodes the one in `tree`.

    With `group`, each group gets its own subtree under a common root, which stands for no node.
    """
    rank = tree.index.rank[leaves]
    order = (np.argsort(rank) if group is None else np.lexsort((rank, group))).astype(np.int32)
    meetings = tree.meet(np.column_stack([leaves[order[:-1]], leaves[order[1:]]]))
    if group is not None:
        meetings[np.diff(group[order]) != 0] = tree.n_nodes
    parent, inner = _between_neighbours(order, meetings)
    return Topology(parent, len(leaves)), np.concatenate([leaves, inner])


@interpreted_up_to(order=5000)
@kernel
def _between_neighbours(order: Ints, meetings: Ints) -> tuple[Ints, Ints]:
    """The tree in which neighbouring leaves meet as given; a higher number is a higher node."""
    n_leaves = len(order)
    parent = np.full(2 * n_leaves - 1, -1, np.int32)
    inner = np.empty(n_leaves, np.int32)
    # Finished subtrees, each with the meeting that follows it; those only fall along the stack.
    waiting, follows = np.empty(n_leaves, np.int32), np.empty(n_leaves, np.int64)
    depth, fresh = 0, n_leaves
    for place in range(n_leaves):
        node = order[place]
        meeting = meetings[place] if place < n_leaves - 1 else 2**62
        while depth and follows[depth - 1] < meeting:
            inner[fresh - n_leaves], parent[node] = follows[depth - 1], fresh
            while depth and follows[depth - 1] == inner[fresh - n_leaves]:
                depth -= 1
                parent[waiting[depth]] = fresh
            node, fresh = fresh, fresh + 1
        waiting[depth], follows[depth] = node, meeting
        depth += 1
    return parent[:fresh], inner[: fresh - n_leaves]
