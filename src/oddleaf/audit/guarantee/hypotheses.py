"""The size of the class from which a classifier was chosen."""

import math
from dataclasses import dataclass
from numbers import Real

from oddleaf.errors import InputError, count, require_choice, require_whole

FORMS = ("any", "and-or")
_LARGEST = {"any": 16, "and-or": 1000}


@dataclass(frozen=True)
class Rules:
    """The rules that look at no more than `size` of `features` yes-or-no features.

    With `form` "any", a rule is any yes-or-no function of its features. With "and-or" it is an AND,
    or an OR, of features and their negations.

    >>> Rules(2, 76).count, Rules(2, 76, "and-or").count
    (28654, 22954)
    """

    size: int
    features: int
    form: str = "any"

    def __post_init__(self) -> None:
        require_choice("rule form", self.form, FORMS)
        require_whole("the number of features", self.features, 1, 10**15)
        require_whole("a rule's size", self.size, 1, min(self.features, _LARGEST[self.form]))

    @property
    def count(self) -> int:
        """The number of different rules."""
        sizes = range(self.size + 1)
        return sum(math.comb(self.features, size) * self._using_all(size) for size in sizes)

    def _using_all(self, size: int) -> int:
        """The number of rules that depend on each of `size` given features."""
        if self.form == "and-or":
            return 2 if size < 2 else 2 ** (size + 1)
        return sum(
            (-1) ** (size - used) * math.comb(size, used) * 2**2**used for used in range(size + 1)
        )


def require_one_class(hypotheses: float | Rules | None, vc_dimension: int | None) -> None:
    """Refuse a class that is stated twice, or is no class."""
    if hypotheses is not None and vc_dimension is not None:
        raise InputError("state the hypothesis class once: by its size, or by its VC dimension")
    if vc_dimension is not None:
        require_whole("the VC dimension", vc_dimension, 0, 10**9)
    counted = isinstance(hypotheses, Real) and 1 <= hypotheses < math.inf
    if not (counted or hypotheses is None or isinstance(hypotheses, Rules)):
        raise InputError(f"the number of hypotheses must be 1 or more, not {hypotheses!r}")


def log_size(hypotheses: float | Rules) -> float:
    """ln |H|."""
    return math.log(hypotheses.count if isinstance(hypotheses, Rules) else hypotheses)


def describe(hypotheses: float | Rules) -> str:
    """The class in a few words."""
    if isinstance(hypotheses, Rules):
        rules = "rules" if hypotheses.form == "any" else "AND and OR rules"
        of = f"{hypotheses.size} of {count(hypotheses.features, 'yes-or-no feature')}"
        return f"{rules} of at most {of} ({describe(hypotheses.count)})"
    if hypotheses >= 10**15:
        return f"about 10^{math.log10(hypotheses):.1f} hypotheses"
    return "1 hypothesis" if hypotheses == 1 else f"{math.ceil(hypotheses):,} hypotheses"
