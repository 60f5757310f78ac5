"""What the sources say of four parts of the items, and of three. Answers are remembered."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oddleaf.core.sources.quartet_sums import LANES, Walk, arrangements, quartet_sums
from oddleaf.core.topology.topology import Topology
from oddleaf.kernels.arrays import Bytes, Floats, Longs
from oddleaf.parallel.workers import Workers

_BATCH = LANES // 3
_STEPS_IN_A_TASK = 10**5


class Sides:
    """A tree whose branches each have two sides: v is the clade of node v, and ~v all the rest."""

    def __init__(self, tree: Topology, item_keys: Longs) -> None:
        self.tree = tree
        below = tree.totals(item_keys)
        self.key = np.append(below, below[-1] - below[::-1])
        """For each side, a number that all but surely belongs to that set of items alone."""
        self.size = np.append(tree.size, tree.n_leaves - tree.size[::-1])

    def hold(self, sides: Longs) -> Bytes:
        """For each side, whether it holds each item."""
        node, (size, start) = np.maximum(sides, ~sides)[:, None], self.tree.layout
        rank = start[: self.tree.n_leaves] - start[node]
        return (((rank >= 0) & (rank < size[node])) ^ (sides < 0)[:, None]).view(np.uint8)


class Tally:
    """Weights of quartets in the sources. Those that break the constraint get minus infinity."""

    def __init__(
        self, walk: Walk, constraint: Walk | None, n_items: int, rng: np.random.Generator
    ) -> None:
        self._walk, self._constraint = walk, constraint
        self.item_keys = rng.integers(-(2**63), 2**63, n_items)
        self._known: dict[bytes, Floats] = {}
        self.steps = 0
        """The nodes of sources that were passed so far."""

    def of_four(self, sides: Sides, rows: Longs, workers: Workers) -> Floats:
        """A row names a moved side, two more, and the side from which the first has come. For each
        of the last three, less the moved side: the weight that pairs it with the moved one."""
        keys, sizes = sides.key[rows], sides.size[rows]
        keys[:, 3] -= keys[:, 0]
        sizes[:, 3] -= sizes[:, 0]
        order = np.lexsort((keys, sizes))  # the largest part comes last, where it costs least
        place = order.argsort(axis=1).astype(np.uint8)

        def count(chosen: Longs) -> Floats:
            side = np.repeat(place[chosen, 3:], sides.tree.n_leaves, axis=1)
            for k in range(3):
                side = np.where(sides.hold(rows[chosen, k]), place[chosen, k, None], side)
            sets = arrangements(side)
            sums = quartet_sums(self._walk, sets).reshape(-1, 3)
            if self._constraint:
                needed = quartet_sums(self._constraint, sets).reshape(-1, 3) > 0
                sums[needed.sum(axis=1, keepdims=True) > needed] = -np.inf
            return sums

        sums = self._recalled(np.take_along_axis(keys, order, 1), sides, rows, count, workers)
        # Pairing the places p and q pairs 3 with the place p ^ q ^ 3.
        return np.take_along_axis(sums, place[:, :1] ^ place[:, 1:] ^ 3, 1)

    def of_three(self, sides: Sides, rows: Longs, workers: Workers) -> Floats:
        """For each row of the three sides of a node, the weight of the quartets that end there.
        Over the nodes of a tree, this sums to four times the weight that the tree shows."""

        def count(chosen: Longs) -> Floats:
            side = sides.hold(rows[chosen, 1]) + 2 * sides.hold(rows[chosen, 2])
            sets = np.array([[12, 1, 2], [1, 12, 2], [1, 2, 12]], np.uint8)[:, side]
            sums = quartet_sums(self._walk, sets.swapaxes(0, 1).reshape(-1, side.shape[1]))
            return sums.reshape(-1, 3)

        return self._recalled(np.sort(sides.key[rows]), sides, rows, count, workers).sum(axis=1)

    def _recalled(
        self,
        keys: Longs,
        sides: Sides,
        rows: Longs,
        count: Callable[[Longs], Floats],
        workers: Workers,
    ) -> Floats:
        names = [key.tobytes() for key in keys]
        fresh = {name: row for row, name in enumerate(names) if name not in self._known}
        new = np.array(list(fresh.values()), np.int64)
        # Questions about one region of the tree go together, so that most items are d in all.
        nodes = np.maximum(rows[new], ~rows[new])
        largest = nodes[np.arange(len(new)), sides.size[rows[new]].argmax(axis=1)]
        size, start = sides.tree.layout
        new = new[np.lexsort((size[largest], start[largest] + size[largest]))]
        batches = [new[low : low + _BATCH] for low in range(0, len(new), _BATCH)]
        step = 1 + _STEPS_IN_A_TASK // len(self._walk.item)
        tasks = [
            partial(lambda own, _: [sums for batch in own for sums in count(batch)], own)
            for own in (batches[low : low + step] for low in range(0, len(batches), step))
        ]
        found = [task(workers) for task in tasks] if len(tasks) < 2 else workers.run(tasks)
        workers.check()
        flat = (sums for own in found for sums in own)
        self._known.update(zip((names[row] for row in new), flat, strict=True))
        self.steps += len(batches) * (len(self._walk.item) + 20 * sides.tree.n_leaves + 2000)
        return np.array([self._known[name] for name in names]).reshape(-1, 3)
