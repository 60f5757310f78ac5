"""Labels that are a laboratory's calls, such as R for resistant and S for susceptible."""

import re
from collections import Counter
from collections.abc import Iterable

from oddleaf.audit.tips.join import same_value
from oddleaf.core.cells import is_missing
from oddleaf.errors import note, some

CLASS_WORDS = dict.fromkeys(("1", "r", "resistant", "positive", "yes"), "1") | dict.fromkeys(
    ("0", "s", "susceptible", "sensitive", "negative", "no"), "0"
)
_CALL = re.compile(
    r"r|resistant|s|susceptible|sensitive|i|intermediate|sdd|susceptible\W.+|no[nt]\W?resistant"
)
_NO_CALL = re.compile(r"n\.?[dt]\.?|-+|none")  # not determined, not tested


def only_calls(labels: list[str], meant: Iterable[object]) -> list[str]:
    """The labels, with "" for those that say that no call was made, and so must join no class.

    Where most labels are calls of susceptibility, any other word says so. Beside few such calls, or
    beside yes and no, only words such as ND do. The `meant` values are always kept.
    """
    value = {cell: same_value(cell) for cell in dict.fromkeys(labels) if not is_missing(cell)}
    calls = {cell for cell in value if _CALL.fullmatch(value[cell])}
    yes_or_no = {cell for cell in value if value[cell] in CLASS_WORDS} - calls
    if len(calls | yes_or_no) < 2 or (calls and yes_or_no):
        return labels
    times = Counter(cell in calls for cell in labels if cell in value)
    kept = {same_value(str(own)) for own in set(meant)}
    stray = {
        cell: ""
        for cell, own in value.items()
        if not (cell in calls or own in kept)
        and (times[True] > times[False] or _NO_CALL.fullmatch(own))
    }
    if stray:
        note(f"labels such as {some(stray)} are no call of either class, and so count as missing")
    return [stray.get(cell, cell) for cell in labels]
