"""Trees sampled from the posterior."""

from collections.abc import Iterable, Sequence

import numpy as np

from oddleaf.core.fitted import Ensemble
from oddleaf.core.names import as_cells
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError
from oddleaf.kernels.arrays import Floats, Ints
from oddleaf.kernels.lca import add_votes

AGREEING = 1.3
"""The highest `disagreement` at which chains count as agreeing."""


class Posterior(Ensemble):
    """Sampled `trees`, which answer by their vote. As a `Tree`, it is their summary, and its
    `supports` are posterior probabilities; `oddleaf.collapse` drops the weak clades.
    """

    def __init__(
        self, summary: Tree, noise: float, trees: Sequence[Tree], disagreement: float
    ) -> None:
        super().__init__(summary, "posterior", noise, trees)
        self._disagreement = disagreement

    @property
    def disagreement(self) -> float:
        """How much more two samples differ between chains than within one: near 1 if the chains
        agree, and above 1.3 a sign that the probabilities are too sure."""
        return self._disagreement

    def clade_probability(self, items: Iterable[str]) -> float:
        """The share of the sampled trees in which just these items form a clade."""
        named = [items] if isinstance(items, str) else list(items)
        if not named:
            raise InputError("a clade needs at least one item")
        leaves = np.unique(self._locate(as_cells([named], len(named))))
        shown = 0
        for tree in self._trees:
            size, start = tree._layout
            together = np.ptp(start[leaves]) == len(leaves) - 1
            shown += together and bool(
                np.any((start == start[leaves].min()) & (size == len(leaves)))
            )
        return float(shown / len(self._trees))

    def _votes(self, rows: Ints, kind: str) -> Floats:
        votes = np.zeros((len(rows), 4), np.float32)
        for index in self._indexes():
            add_votes(index, rows, votes)
        return votes.astype(np.float64) / len(self._trees)
