"""Reading the options that state a hypothesis class."""

import re
from decimal import Decimal

from oddleaf.audit.guarantee.hypotheses import Rules
from oddleaf.errors import InputError, quoted

_POWER = re.compile(r"(\d{1,9})(?:\^|\*\*)(\d{1,6})")
_PLAIN = re.compile(r"\d{1,3}(?:[,_]\d{3})+|\d+(?:(?:\.\d*)?e\+?\d{1,4})?")


def stated_class(
    hypotheses: str | None,
    rule_size: int | None = None,
    features: int | None = None,
    rule_form: str | None = None,
) -> int | Rules | None:
    """The class as a count or as rules; None if it is neither."""
    if rule_size is None and features is None and rule_form is None:
        return None if hypotheses is None else _count(hypotheses)
    if hypotheses is not None:
        raise InputError("state the hypothesis class once: by --hypotheses, or by --rule-size")
    if rule_size is None or features is None:
        raise InputError("rules need both --rule-size J and --features P")
    return Rules(rule_size, features, rule_form or "any")


def _count(given: str) -> int:
    text = given.lower().replace(" ", "")
    if power := _POWER.fullmatch(text):
        return int(power[1]) ** int(power[2])
    if _PLAIN.fullmatch(text):
        number = Decimal(text.replace(",", ""))
        if number == int(number):
            return int(number)
    cause = f"--hypotheses takes a whole number from 1 up, not {quoted(given)}"
    raise InputError(f"{cause}; write it as 5000, 1e6 or 2^76")
