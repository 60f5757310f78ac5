"""What a validation finds."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

from oddleaf.audit.result import Audit
from oddleaf.audit.tips.distances import Distance
from oddleaf.audit.validation.scores import Counts, Pairs, Point
from oddleaf.kernels.arrays import Flags, Floats


@dataclass(frozen=True)
class FoldCounts(Counts):
    """One fold's test tips, and its classifier."""

    train_tips: int
    classifier: str | None
    max_test_errors: int | None


@dataclass(frozen=True)
class Guarantee:
    """A bound on the folds' test errors in all, for which no test label is used."""

    bound: str | None = None
    """random-draw or matching; None if there is no certificate."""
    max_test_errors: int | None = None
    confidence: float | None = None
    useful: bool = False
    """Whether it is below the errors of always naming the commonest class."""
    no_guarantee: str | None = None
    assumptions: list[str] = field(default_factory=list)


class Tips(NamedTuple):
    """An audit of the folds, and arrays over the leaves of its tree."""

    audit: Audit
    tested: Flags
    label: Flags
    predicted: Flags
    scores: Floats | None
    distance: Floats


@dataclass(frozen=True)
class Result:
    """The scores under one kind of folds. A share is None if its class has no test tip."""

    held_out: str
    """How the folds were made."""
    test_tips: int
    errors: int
    accuracy: float
    interval: list[float]
    balanced_accuracy: float | None
    sensitivity: float | None
    sensitivity_interval: list[float] | None
    specificity: float | None
    specificity_interval: list[float] | None
    auc: float | None
    auc_within_folds: float | None
    """The same among pairs of one fold, whose scores come from one classifier."""
    baseline: float
    """The accuracy of copying the nearest train tip's label."""
    majority: float
    """The accuracy of always naming the test tips' commonest class."""
    origins: int
    """How many separate times the predictions and the label arose together on the tree."""
    pairs: Pairs
    distance: Distance
    matched: int
    certificate: Guarantee
    folds: list[FoldCounts]
    lineages: list[Counts]
    curve: list[Point]
    _tips: Tips = field(repr=False, compare=False)


@dataclass(frozen=True)
class Rule:
    """The presence or absence of a feature, as a part of some folds' classifiers."""

    feature: str
    present: bool
    equal_features: list[str]
    """The other features that the same tips have."""
    folds: int
    folds_by_kind: dict[str, int]
    origins: int
    """How many separate times it arose on the tree together with the positive class."""
    origins_against: int
    """The same with the negative class."""


@dataclass(frozen=True)
class Findings:
    """The figures of a `Validation`."""

    label: str
    positive: str
    negative: str
    tips: int
    positives: int
    model: str | None
    """The model in words; None for predictions that were made elsewhere."""
    chosen_by_inner_folds: bool
    features: int | None
    patterns: int | None
    """The number of different yes-or-no features."""
    results: dict[str, Result]
    """By the kind of folds, such as "same-population" and "new-lineage"."""
    rules: list[Rule]


def as_record(value: Any) -> Any:
    """Findings as plain dicts and lists, without the arrays over the tips."""
    if isinstance(value, Findings | Result):
        names = [own.name for own in fields(value) if not own.name.startswith("_")]
        return {name: as_record(getattr(value, name)) for name in names}
    if isinstance(value, dict):
        return {key: as_record(own) for key, own in value.items()}
    if isinstance(value, list):
        return list(map(as_record, value))
    return asdict(value) if hasattr(value, "__dataclass_fields__") else value
