"""What the text of a cell means, whichever table it stands in."""

import re

MISSING = (
    *("", "NA", "na", "N/A", "n/a", "#N/A", "#n/a", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "Null", "None", "undefined"),
)
"""How R, Python, JavaScript, databases and spreadsheets write a missing value.

Case counts, since "none" is the answer that no item is odd.
"""

_NO_VALUE = {word.lower() for word in MISSING} - {"none"} | {"?", ".", "missing", "no data"}
_NOT_OBTAINED = re.compile(
    "(?:un|not[ _-])(?:applicable|available|collected|defined|determined|done|known|measured"
    "|provided|recorded|reported|tested)"
)


def is_missing(cell: str) -> bool:
    """Whether a cell about a tip, such as its label or its date, says that there is no value.

    Laboratories have more words for that than programs do. "none" may be a class.
    """
    text = cell.strip().lower()
    return text in _NO_VALUE or _NOT_OBTAINED.fullmatch(text) is not None
