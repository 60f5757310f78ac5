"""Where a peer does better than oddleaf."""

from itertools import product
from math import isclose


def wins(case, measures):
    """Each win on a case: the peer, our program, the respect, its figure and ours."""
    ours = {name: run for name, run in case.runs.items() if run.ours}
    theirs = {name: run for name, run in case.runs.items() if not run.ours and not run.failure}
    for (peer, other), (program, own) in product(theirs.items(), ours.items()):
        for respect, *figures in _better(other, own, measures):
            yield peer, program, respect, *figures


def _better(other, own, measures):
    if own.failure:
        yield "finishing", f"{seconds(other.seconds)} s", own.failure
        return
    if other.seconds < own.seconds:
        yield "time", seconds(other.seconds), f"{seconds(own.seconds)} s"
    if other.peak < own.peak:
        yield "peak memory", megabytes(other.peak), f"{megabytes(own.peak)} MB"
    for name, better, form in measures:
        if better * other[name] > better * own[name] and not isclose(other[name], own[name]):
            yield name.lower(), format(other[name], form), format(own[name], form)


def seconds(value):
    """Three significant digits, never as a power of ten."""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1e-3 else f"{value:.4f}"


def megabytes(gigabytes):
    return f"{1000 * gigabytes:,.0f}"
