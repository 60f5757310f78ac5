"""The terms on which a certificate is given, and their statement in words."""

import math
from dataclasses import dataclass

import numpy as np

from oddleaf.audit.guarantee.hypotheses import Rules, describe, log_size, require_one_class
from oddleaf.errors import InputError, argument, count
from oddleaf.kernels.arrays import Floats


@dataclass(frozen=True)
class Terms:
    hypotheses: float | Rules | None
    vc_dimension: int | None
    delta: float
    """The chance that the certificate may fail."""
    fans: bool
    dates: Floats | None
    date_window: float
    symmetric: bool
    """Whether the tree is one of the paper's."""
    unrooted: bool
    tips: int
    """In the tree as it was given."""
    random_split: bool = False

    def __post_init__(self) -> None:
        require_one_class(self.hypotheses, self.vc_dimension)
        if not 0 <= self.date_window < math.inf:
            raise InputError(
                f"the date window must be finite, and 0 or more, not {self.date_window}"
            )
        if self.fans and self.dates is not None:
            raise InputError("dates cannot be combined with fans; leave one of them out")

    @property
    def cherries(self) -> bool:
        """Whether only cherries count, as for a VC dimension on any tree but the paper's."""
        return self.vc_dimension is not None and not (self.symmetric or self.random_split)

    def log_size(self, train_tips: int, test_tips: int) -> float | None:
        """ln |H|, or Sauer's bound on it among the tips that a swap can move."""
        if self.vc_dimension is None:
            return None if self.hypotheses is None else log_size(self.hypotheses)
        moved = 2 * min(train_tips, test_tips) if self.cherries else self.tips
        return self.vc_dimension * math.log(moved + 1)

    @property
    def described(self) -> str | None:
        if self.vc_dimension is not None:
            return f"a class of VC dimension {self.vc_dimension}"
        return None if self.hypotheses is None else describe(self.hypotheses)

    def assumptions(self, predicted: bool) -> list[str]:
        """What must be true for the certificate to hold."""
        one_classifier = [
            "The predictions are those of one classifier from that class, on train and test "
            "tips alike; they are not cross-validated."
        ] * predicted
        if self.random_split:
            return [
                "The test tips were drawn uniformly at random, once, as you state. The tree does "
                "not contradict that, but cannot confirm it.",
                "The hypothesis class was fixed without regard to the split.",
                *one_classifier,
            ]
        stated = [
            "Genotype and label evolve down this tree by one Markov process, the same in every "
            "lineage.",
            "All tips were sampled at one time."
            if self.dates is None
            else f"Tips up to {self.date_window:g} year(s) apart count as sampled at one time. "
            "That is an approximation, and so is the certificate.",
            "Tree, split and hypothesis class were fixed without regard to genotypes and labels.",
        ]
        if self.hypotheses == 1:
            stated.append("The one rule was not learned from these tips, or from their relatives.")
        stated += one_classifier
        if self.fans:
            stated.append("Each polytomy is a true simultaneous split, not an unresolved one.")
        if self.cherries:
            stated.append(
                "For a VC dimension only pairs that form cherries count. "
                + (
                    "Because the root is unknown, one pair in each matching is not counted."
                    if self.unrooted
                    else "The root is taken to be right."
                )
            )
        elif self.vc_dimension is not None:
            stated.append("In this complete tree, nodes of equal depth have equal times.")
        return stated

    def departures(self, collapsed: int, min_length: float) -> list[str]:
        """What may be untrue: first in this input, then in any."""
        if self.random_split:
            return ["The bound is about these test tips, and says nothing of new lineages."]
        found = []
        if collapsed:
            found.append(
                f"Inner branches of length {min_length:.3g} or less count as unresolved, and were "
                f"collapsed: {collapsed:,}. Another limit can be set with {argument('min_length')}."
            )
        if self.dates is not None and (undated := int(np.isnan(self.dates).sum())):
            found.append(f"Left unpaired for want of a date: {count(undated, 'tip')}.")
        dates = f"tips sampled years apart (see {argument('dates')}); " * (self.dates is None)
        found.append(
            f"These depart from the model: {dates}selection that differs by lineage; gene transfer "
            "between lineages; tips or splits chosen by phenotype, stratified folds too; a tree "
            "inferred, or variants filtered, from these same genotypes."
        )
        return found
