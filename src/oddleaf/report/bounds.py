"""The paper's bounds for one configuration, as a record for JSON and as text."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from oddleaf.audit import Configuration, Rules
from oddleaf.audit.paper.error_bounds import MOST_EXACT
from oddleaf.audit.result import aligned
from oddleaf.errors import argument

_ROWS, _LONGEST = 32, 22


def record(
    config: Configuration, hypotheses: int | Rules | None, vc_dimension: int | None
) -> dict[str, Any]:
    """Every bound that applies; chances are fractions in text, listed over k = 1, 2, ..."""
    small, tests = len(config) <= MOST_EXACT, len(config.test_leaves)
    found: dict[str, Any] = {
        "leaves": len(config),
        "test_tips": tests,
        "canonical": str(config.canonical),
        "aut": config.aut,
        "matched": len(config.matching),
        "pairs": config.matching,
        "exact": _texts(config.exact_bounds()) if small else None,
        "worst_patterns": config.worst_patterns() if small else None,
        "relaxed": _texts(config.relaxed_bounds()),
        "matching": _texts(config.matching_bounds()),
        "lower": _texts(config.lower_bounds() if small else [config.simple_lower_bound()] * tests),
        "simple_lower": str(config.simple_lower_bound()),
        "witness": _texts(config.witness(k + 1).probability for k in range(tests))
        if small
        else None,
        "embedded_sizes": config.embedded_sizes(),
    } | dict.fromkeys(("vc", "expected_errors", "theorem_4_no_guarantee"))
    if hypotheses is not None or vc_dimension is not None:
        mean = config.expected_errors(hypotheses=hypotheses, vc_dimension=vc_dimension)
        found["expected_errors"] = mean
    if vc_dimension is not None:
        found["vc"] = _texts(config.matching_bounds(vc_dimension))
        found["theorem_4_no_guarantee"] = config.theorem_4(vc_dimension)
    return found


def _texts(chances: Iterable[Fraction]) -> list[str]:
    return list(map(str, chances))


def in_words(found: dict[str, Any]) -> str:
    """The record as a table, with what each column means."""
    meanings = {
        "lower": "some model reaches this " + ("(Lemma 6)" if found["exact"] else "(Theorem 3)"),
        "witness": "the chance in the model built for that",
        "exact": "no model exceeds this (Theorem 1), with the worst pattern of errors",
        "relaxed": "nor this, which is computed at any size",
        "matching": "nor this (Theorem 2)",
        "vc": "nor this, for all hypotheses of the class at once",
    }
    keys, tests = [key for key in meanings if found[key]], found["test_tips"]
    shown = sorted({round(tests ** (step / (_ROWS - 1))) for step in range(_ROWS)})
    patterns = found["worst_patterns"]
    rows = [
        (k, *(_short(found[key][k - 1]) for key in keys), patterns[k - 1] if patterns else "")
        for k in (range(1, tests + 1) if tests <= 2 * _ROWS else shown)
    ]
    lines = [
        f"{found['leaves']:,} leaves, {tests:,} for testing, {found['matched']:,} of them matched",
        f"|Aut| = {_short(str(found['aut']))}"
        + (f", canonical form {found['canonical']}" if patterns else ""),
        "",
        "The chance that a fixed hypothesis makes no train error and k or more test errors:",
        *aligned(("k", *keys, "worst pattern" if patterns else ""), *rows),
        "",
        *(f"  {key:<9} {meanings[key]}" for key in keys),
        f"  Theorem 3's lower bound for every k is {_short(found['simple_lower'])}.",
    ]
    if not patterns:
        lines.append(
            f"  Theorem 1 takes up to {MOST_EXACT} leaves. "
            f"{argument('json', True)} has every k, as fractions."
        )
    if found["expected_errors"] is not None:
        mean = f"{found['expected_errors']:.2f}"
        lines += ["", f"Every consistent learner makes at most {mean} test errors on average."]
    if found["theorem_4_no_guarantee"] is not None:
        lines.append(
            f"Theorem 4 gives {found['theorem_4_no_guarantee']:.2f}, from embedded trees of up to "
            f"{max(found['embedded_sizes']):,} leaves. That is the paper's figure, and\n"
            "no guarantee: some consistent learners exceed it."
        )
    return "\n".join([*lines, "Assumed: nodes of equal depth have equal times."])


def _short(fraction: str) -> str:
    """A long fraction as a power of two."""
    if len(fraction) <= _LONGEST:
        return fraction
    value = Fraction(fraction)
    power = math.log2(value.numerator) - math.log2(value.denominator)
    return f"2^{power:.0f}" if value.numerator.bit_count() == 1 else f"about 2^{power:.2f}"
