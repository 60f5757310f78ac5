"""Sampling dates, as decimal years."""

import calendar
import re
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from oddleaf.errors import InputError, Location, quoted
from oddleaf.kernels.arrays import Floats

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(r"[t ]\d{1,2}:\d\d.*")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)?")
_SHORT_YEAR = re.compile(r"(?<=\d-[a-z]{3}-)\d\d$")
_SPREADSHEET_DAYS = 10_000, 80_000  # counted from the end of 1899
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?|xx)(?:[-/.](\d\d?|xx))?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})")
_NAMED = re.compile(r"(?:(\d\d?)[-. ]+)?([a-z]{3})[a-z]*[-., ]+(?:(\d\d?),? +)?(\d{4})")


def as_years(cells: Sequence[str]) -> Floats:
    """Dates in their usual spellings; "" gives NaN, and a number under 3000 is a year.

    A date without its day or month stands in the middle of its month or year.

    >>> as_years(["2007.5", "2020-07-02", "2 Jul 2020", "2021-XX-XX", ""]).tolist()
    [2007.5, 2020.5, 2020.5, 2021.5, nan]
    """
    texts = {cell: _TIME.sub("", cell.strip().lower()) for cell in cells}
    day_first = _day_comes_first(list(texts.values()))
    years = {}
    for cell, text in texts.items():
        try:
            years[cell] = _year(text, day_first)
        except ValueError:
            unclear = day_first is None and _YEAR_LAST.fullmatch(text)
            cause = "could have its day or its month first" if unclear else "is not a date"
            where = Location(None, cells.index(cell) + 1)
            raise InputError(
                f"{quoted(cell)} {cause}; write 2020-03-25 or 2020.23", where
            ) from None
    return np.array([years[cell] for cell in cells])


def _day_comes_first(texts: list[str]) -> bool | None:
    found = [match for match in map(_YEAR_LAST.fullmatch, texts) if match]
    if any(int(match[1]) > 12 or match[2] == "." for match in found):
        return True
    return False if any(int(match[3]) > 12 for match in found) else None


def _year(text: str, day_first: bool | None) -> float:
    if not text:
        return np.nan
    if found := _COMPACT.fullmatch(text):
        return _decimal(*found.groups())
    if _NUMBER.fullmatch(text):
        return _from_number(float(text.replace(",", ".")))
    text = _SHORT_YEAR.sub(lambda year: ("20" if year[0] < "50" else "19") + year[0], text)
    if found := _YEAR_FIRST.fullmatch(text):
        return _decimal(*found.groups())
    if (found := _YEAR_LAST.fullmatch(text)) and day_first is not None:
        return _decimal(*(found.group(4, 3, 1) if day_first else found.group(4, 1, 3)))
    if found := _NAMED.fullmatch(text):
        return _decimal(found[4], str(_MONTHS.index(found[2]) + 1), found[1] or found[3])
    raise ValueError(text)


def _from_number(number: float) -> float:
    if number < 3000:
        return number
    if not _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
        raise ValueError(number)
    return _decimal(*(date(1899, 12, 30) + timedelta(number)).isoformat().split("-"))


def _decimal(year: str, month: str, day: str | None) -> float:
    if month == "xx":
        return int(year) + 0.5
    when = date(int(year), int(month), 15 if day in (None, "xx") else int(day or 0))
    return when.year + (when.timetuple().tm_yday - 1) / (365 + calendar.isleap(when.year))
