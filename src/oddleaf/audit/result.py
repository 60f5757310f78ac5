"""What an audit finds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddleaf.audit.guarantee.certificate import Certificate
from oddleaf.audit.tips.clades import Clade, Errors
from oddleaf.audit.tips.join import IdMatch
from oddleaf.core.tree import Tree
from oddleaf.kernels.arrays import Ints

UNSTATED = "the hypothesis class is not stated"
_CLAIMS = {
    "same-population": "This split supports a claim about more tips from the same population, and "
    "none about new lineages.",
    "new-lineage": "This split holds out whole lineages: it tests the harder claim, about new "
    "lineages, for which there is no guarantee.",
    "in-between": "This split supports neither claim cleanly: some test tips stand among train "
    "tips, and others in lineages of their own.",
    "other-dates": "This split tests a claim about other dates: its test tips have relatives in "
    "training, but few that were sampled at about the same time.",
    "unresolved": "The tree is too unresolved to tell whether this split tests the same population "
    "or new lineages.",
}


@dataclass(frozen=True)
class Fold:
    """One test set, against its train tips."""

    name: str
    train_tips: int
    test_tips: int
    matched: int
    certificate: Certificate | None


@dataclass(frozen=True)
class Uncovered:
    """A largest clade of two or more test tips that holds no train tip."""

    clade: Clade
    fold: str
    unmatched: int


class Detail(NamedTuple):
    """The tree that was audited, and arrays over its leaves; -1 stands for none."""

    tree: Tree
    fold: Ints
    partner: Ints
    uncovered: Ints
    """The place in `Audit.uncovered` of the clade that holds the leaf."""
    label: Ints
    prediction: Ints
    values: list[str]


@dataclass(frozen=True)
class Audit:
    """What a split can guarantee; `str` gives the report. With folds, counts are sums over them."""

    claim: str
    """same-population, new-lineage, in-between, other-dates or unresolved."""
    ids: IdMatch
    test_tips: int
    matched: int
    """The test tips in a largest matching."""
    uncovered: list[Uncovered]
    """The largest hundred, the largest first."""
    errors: Errors | None
    errors_by_clade: list[Errors]
    max_test_errors: int | None
    """The certificate; None if there is none, and then `no_guarantee` says why."""
    useful: bool
    """Whether that is fewer than half of the test tips, which a coin would achieve."""
    no_guarantee: str | None
    if_perfect_fit: str | None
    """Why the certificate supposes that no train tip is misclassified; None if it need not."""
    hypotheses: str | None
    delta: float
    for_scale: dict[int, int]
    """If no class is stated: the certificate for some numbers of hypotheses."""
    assumptions: list[str]
    departures: list[str]
    """Ways in which real data, or this input, may break the assumptions."""
    folds: list[Fold]
    _detail: Detail = field(repr=False, compare=False)

    @property
    def matched_share(self) -> float:
        """`matched` over `test_tips`. It tells which claim is tested, not how accurate."""
        return self.matched / self.test_tips

    @property
    def summary(self) -> str:
        """One sentence on which claim the split supports."""
        return _CLAIMS[self.claim]

    @cached_property
    def partners(self) -> dict[str, str]:
        """The train tip that each matched test tip is paired with."""
        names, partner = self._detail.tree.names, self._detail.partner
        return {names[test]: names[partner[test]] for test in np.flatnonzero(partner >= 0)}

    def __str__(self) -> str:
        from oddleaf.audit.summary import summary

        return summary(self)
