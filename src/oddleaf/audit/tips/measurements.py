"""Labels that are measurements, such as minimum inhibitory concentrations (MICs)."""

import re
from collections import Counter
from math import isfinite
from numbers import Real
from typing import NamedTuple

import numpy as np

from oddleaf.audit.tips.join import blanked, same_value
from oddleaf.errors import InputError, Location, argument, count, note, quoted

_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,2})?"
# Of two drugs that are given together, as in 0.25/4, the first is the one that is varied.
_MEASUREMENT = re.compile(
    rf"([<>≤≥⩽⩾=\s]*)({_NUMBER})(?:\s*/\s*{_NUMBER})?\s*(?:[mµμu]c?g\s*/\s*m?l|mm)?", re.IGNORECASE
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}(?!\d)")
CLASS_WORDS = dict.fromkeys(("1", "r", "resistant", "positive", "yes"), "1") | dict.fromkeys(
    ("0", "s", "susceptible", "sensitive", "negative", "no"), "0"
)
MOST_CLASSES = 200
_FEW_VALUES, _MOST_RANGES = 20, 10


class Measurement(NamedTuple):
    """A number, or a bound on it. These sort by size."""

    value: float
    side: int
    """-1 if the true value may be lower, 1 if it may be higher, and else 0."""
    included: bool
    """Whether the true value may be `value` itself."""

    def class_at(self, breakpoint: float) -> str:
        """The class "1" from the breakpoint up, "0" below it, and "" if it could be either."""
        if self.value < breakpoint:
            return "" if self.side > 0 else "0"
        if self.side >= 0:
            return "1"
        return "0" if self.value == breakpoint and not self.included else ""


def measurement_in(cell: str) -> Measurement | None:
    """The measurement that a cell holds, if it does."""
    found = _MEASUREMENT.fullmatch(cell.strip().replace("\N{MINUS SIGN}", "-"))
    if not found or _THOUSANDS.match(found[2]):
        return None
    below, above = (not set(found[1]).isdisjoint(signs) for signs in ("<≤⩽", ">≥⩾"))
    if below and above:
        return None
    included = found[1].strip() not in ("<", ">")
    return Measurement(float(found[2].replace(",", ".")), above - below, included)


def classes_at(breakpoint: float | None, cells: list[str], what: str = "label") -> list[str]:
    """Each measurement's `class_at` the breakpoint; without one, the cells as they are.

    `what` is "label" or "prediction". Predictions may be classes already.

    >>> from oddleaf.errors import without_notes
    >>> with without_notes():
    ...     classes_at(4, ["<=0.25", "≥32", "4/76", "<4", "<=4", ">2", "NA"])
    ['0', '1', '1', '0', '', '', '']
    """
    if breakpoint is None:
        return cells
    if not isinstance(breakpoint, Real) or not isfinite(breakpoint):
        raise InputError(f"{argument('breakpoint')} takes a number, and not {breakpoint!r}")
    cells = blanked(cells)
    distinct = [cell for cell in dict.fromkeys(cells) if cell]
    if what == "prediction" and all(same_value(cell) in CLASS_WORDS for cell in distinct):
        note(f"the predictions are taken as classes, 1 or R meaning {breakpoint:g} or more")
        found = {cell: CLASS_WORDS[same_value(cell)] for cell in distinct}
        return [found.get(cell, "") for cell in cells]
    found = {cell: _required(cell, cells, what).class_at(breakpoint) for cell in distinct}
    classes = [found.get(cell, "") for cell in cells]
    tally = Counter(classes)
    high = f"class 1, {breakpoint:g} or more, has {count(tally['1'], what)}"
    note(f"{high}, and class 0 has {tally['0']:,}")
    if unclear := [cell for cell in cells if found.get(cell) == ""]:
        which = f"{count(len(unclear), what)}, such as {quoted(unclear[0])},"
        note(f"{which} could lie on either side of {breakpoint:g}, and so count as missing")
    return classes


def _required(cell: str, cells: list[str], what: str) -> Measurement:
    if found := measurement_in(cell):
        return found
    cause = f"the {what} {quoted(cell)} is no measurement such as 1024, 0.5, <=0.25 or 8/4"
    remedy = f"correct it, or drop {argument('breakpoint')} if the column holds classes"
    raise InputError(f"{cause}; {remedy}", Location(None, cells.index(cell) + 1))


def _measurements(cells: list[str]) -> dict[str, Measurement]:
    """What each different cell measures; nothing, unless all that are filled are measurements."""
    found = {}
    for cell in filter(None, blanked(list(dict.fromkeys(cells)))):
        if (own := measurement_in(cell)) is None:
            return {}
        found[cell] = own
    return found


def check_classes(labels: list[str], predictions: list[str]) -> None:
    """Point out labels that seem to be measurements, where each value would count as a class."""
    found = set(_measurements(labels).values())
    bounded = any(own.side for own in found)
    if len(found) > 2 and (bounded or any(own.value % 1 for own in found)):
        remedy = f"{argument('breakpoint', 'X')} makes those of X or more the positive class"
        if bounded and not set(blanked(predictions)) <= {"", *labels}:
            raise InputError(f"the labels are measurements with signs; {remedy}", Location(None, 0))
        note(f"the labels seem to be measurements, yet each value counts as a class; {remedy}")


def strata(cells: list[str], folds: int) -> list[str]:
    """The labels; or if they are continuous, each one's range, of several that are about as full.

    Numbers count as continuous if they have too many values to be spread over the folds as classes.
    """
    found = _measurements(cells)
    values = sorted(set(found.values()))
    place = {own: number for number, own in enumerate(values)}
    sizes = np.bincount([place[found[cell]] for cell in cells if cell in found], minlength=1)
    n_ranges = min(_MOST_RANGES, max(2, sizes.sum() // (2 * max(1, folds))))
    if len(values) <= n_ranges:
        return cells
    whole = not any(own.value % 1 for own in values)
    counts_classes = whole and values[-1].value - values[0].value < 2 * len(values)
    too_rare = sizes.sum() < len(values) * folds and not counts_classes
    if not too_rare and len(values) <= (MOST_CLASSES if whole else _FEW_VALUES):
        return cells
    part = ((sizes.cumsum() - sizes / 2) * n_ranges / sizes.sum()).astype(int)
    names = {}
    for number in np.unique(part):
        low, high = np.flatnonzero(part == number)[[0, -1]]
        names[number] = f"{values[low].value:.10g} to {values[high].value:.10g}"
    note(f"the labels are taken as continuous, and stratified in {len(names)} ranges by quantile")
    return [names[part[place[found[cell]]]] if cell in found else "" for cell in cells]
