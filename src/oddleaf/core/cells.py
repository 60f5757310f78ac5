"""What the text of a cell means, whichever table it stands in."""

MISSING = (
    *("", "NA", "na", "N/A", "n/a", "#N/A", "#n/a", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "Null", "None", "undefined"),
)
"""How R, Python, JavaScript, databases and spreadsheets write a missing value.

Case counts, since "none" is the answer that no item is odd.
"""
