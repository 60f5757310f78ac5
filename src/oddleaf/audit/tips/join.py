"""Finding a table's ids in a tree, and giving its rows' values to the tips."""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddleaf.audit.tips.dates import as_years
from oddleaf.audit.tips.tip_ids import joining_rule
from oddleaf.core.cells import is_missing
from oddleaf.core.names import Names, loosely
from oddleaf.core.spelling import composed
from oddleaf.errors import InputError, Location, argument, count, note, quoted, some
from oddleaf.kernels.arrays import Floats, Ints

WHOLE_TABLE = Location(None, 0)
_NOTHING = {"-", "none"}  # these can be labels
_TRUTH = {"true": "1", "false": "0"}
_MOST_SUGGESTED, _MOST_COMPARED = 1000, 100_000


@dataclass(frozen=True)
class IdMatch:
    """How a table's ids and a tree's tips correspond."""

    matched: int
    not_in_tree: list[str]
    not_in_table: list[str]
    duplicated: list[str]
    near_misses: dict[str, str]
    """For ids that the tree lacks, an unlisted tip of nearly that name. They are not joined."""


class Coded(NamedTuple):
    """A column as numbers that index its distinct values; -1 is a missing value."""

    codes: Ints
    values: list[str]


def as_texts(what: str, column: Iterable[Any], rows: int | None = None) -> list[str]:
    """A caller's column, as text."""
    if isinstance(column, str | dict) or not isinstance(column, Iterable):
        raise InputError(f"{what} must be a column: a list, an array or a series")
    texts = ["" if value is None else str(value) for value in column]
    if rows not in (None, len(texts)):
        raise InputError(f"{what} has {count(len(texts), 'value')} for {count(rows or 0, 'id')}")
    return texts if "".join(texts).isascii() else list(map(composed, texts))


def index_of(column: object) -> Any:
    """The index of a pandas frame or column; None if it has none but the default row numbers."""
    index: Any = getattr(column, "index", None)
    default = [getattr(index, part, None) for part in ("start", "step")] == [0, 1]
    return index if hasattr(index, "equals") and not default else None


def ordered_ids(ids: Iterable[Any], *columns: object) -> list[str]:
    """The ids as text, refusing pandas columns whose rows stand in another order."""
    names = as_texts("ids", ids)
    indexes = [getattr(column, "index", None) for column in (ids, *columns)]
    first, *rest = [index for index in indexes if hasattr(index, "equals")] or [None]
    if first is not None and not all(map(first.equals, rest)):
        raise InputError("the columns have different indexes; join them into one frame first")
    if first is not indexes[0]:  # else the ids have gone through any shuffling with their rows
        require_order(names, *columns)
    return names


def require_order(ids: Sequence[str], *columns: object) -> None:
    """Refuse a pandas column that is indexed by the ids in another order."""
    for index in map(index_of, columns):
        named = [] if index is None else as_texts("the index", index)
        if named and named != list(ids) and sorted(named) == sorted(ids):
            cause = "a column is indexed by the ids, but in another order"
            raise InputError(f"{cause}; align it first, as in y.loc[X.index]")


def blanked(cells: list[str]) -> list[str]:
    """A column of splits or dates, with "" for every way to say that there is none."""
    empty = {cell for cell in set(cells) if is_missing(cell) or cell.strip().lower() in _NOTHING}
    return ["" if cell in empty else cell for cell in cells] if empty else cells


def same_value(cell: str) -> str:
    """What cells that mean one value share: 1, 1.0 and TRUE, or R and r."""
    text = composed(cell.strip().casefold())
    return _TRUTH.get(text) or re.sub(r"^([+-]?\d+)[.,]0*$", r"\1", text)


def coded(cells: list[str]) -> Coded:
    """Number the values in the order of their names; each is shown as it was first written."""
    spelling: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        if not is_missing(cell):
            spelling.setdefault(same_value(cell), cell.strip())
    order = Names.in_order(spelling)
    number = {cell: order.position.get(same_value(cell), -1) for cell in set(cells)}
    codes = np.fromiter(map(number.__getitem__, cells), np.int32, len(cells))
    return Coded(codes, [spelling[value] for value in order])


class Join:
    """The rows of a table, laid on the leaves of a tree."""

    def __init__(self, tips: Names, ids: Sequence[str]) -> None:
        self._tips, self._ids = tips, ids
        self.leaf = tips.find(ids)
        """Each row's leaf, or -1."""
        self._rows = np.flatnonzero(self.leaf >= 0)
        self._times = np.bincount(self.leaf[self._rows], minlength=len(tips))
        if not len(self._rows):
            cause = (
                f"no id is a tip of the tree: the ids are {some(ids, 3)}, the tips {some(tips, 3)}"
            )
            raise InputError(f"{cause}; {self._remedy()}", WHOLE_TABLE)

    @property
    def listed(self) -> Ints:
        """The leaves that have a row."""
        return np.flatnonzero(self._times).astype(np.int32)

    def by_leaf(self, what: str, column: Coded) -> Ints:
        """Each leaf's code, or -1. Two rows of one id may not disagree."""
        return self.spread(what, column.codes, column.codes >= 0, -1, column.values.__getitem__)

    def spread(
        self,
        what: str,
        values: NDArray[Any],
        given: NDArray[Any],
        absent: float,
        shown: Callable[[Any], str],
    ) -> NDArray[Any]:
        """Each leaf's value, where a row gives one."""
        rows = self._rows[given[self._rows]]
        result = np.full(len(self._tips), absent, values.dtype)
        leaves, first = np.unique(self.leaf[rows], return_index=True)
        result[leaves] = values[rows[first]]
        differing = rows[result[self.leaf[rows]] != values[rows]]
        if len(differing):
            row = int(differing[0])
            both = f"{quoted(shown(result[self.leaf[row]]))} and {quoted(shown(values[row]))}"
            cause = f"id {quoted(self._ids[row])} has two different {what}, {both}; keep one row"
            if re.fullmatch(r"\d+[.,]\d+", self._ids[row]):
                cause += ", unless a spreadsheet has dropped the last zeros of another id"
            raise InputError(cause, Location(None, row + 1))
        return result

    def match(self) -> IdMatch:
        """What was found, and what was not."""
        unknown = self._unknown()
        unlisted = self._tips.array[self._times == 0].tolist()
        return IdMatch(
            int(np.count_nonzero(self._times)),
            unknown,
            unlisted,
            self._tips.array[self._times > 1].tolist(),
            near_misses(unknown, unlisted),
        )

    def note_unknown_ids(self, what: str) -> None:
        """Warn of ids that the tree lacks."""
        unknown = self._unknown()
        if unknown:
            left = f"{count(len(unknown), 'id')} {what} that the tree lacks: {some(unknown, 3)}"
            note(f"left out {left}; {self._remedy()}")

    def note_joining_rule(self) -> None:
        """Point out a pattern that would join ids which the tree lacks."""
        unknown = self._unknown()
        if unknown and (rule := joining_rule(self._tips, self._ids, unknown)):
            note(f"the tree lacks {count(len(unknown), 'id')}; {rule}")

    def _unknown(self) -> list[str]:
        return list(dict.fromkeys(self._ids[row] for row in np.flatnonzero(self.leaf < 0).tolist()))

    def require_all(self) -> None:
        """Refuse an id that the tree lacks."""
        if len(self._rows) < len(self._ids):
            unknown = self._unknown()
            lacks = f"the tree lacks {count(len(unknown), 'id')}: {some(unknown, 3)}"
            raise InputError(f"{lacks}; {self._remedy()}, or drop those rows")

    def _remedy(self) -> str:
        match = self.match()
        if rule := joining_rule(self._tips, self._ids, match.not_in_tree):
            return rule
        paired = f"or be paired with them by {argument('names')}"
        remedy = f"ids must match the tips' names letter for letter, {paired}"
        for given, tip in match.near_misses.items():
            return f"{remedy}: {quoted(given)} may be {quoted(tip)}"
        return remedy


def years_of(join: Join, cells: list[str]) -> Floats:
    """Each leaf's date, or NaN."""
    years = as_years(blanked(cells))
    if np.isnan(years[join.leaf >= 0]).all():
        raise InputError("no tip has a date; fill them in, or do without", WHOLE_TABLE)
    return join.spread("dates", years, ~np.isnan(years), np.nan, "{:.7g}".format)


def near_misses(unknown: list[str], tips: list[str]) -> dict[str, str]:
    """For ids that are no tip, a tip that they may stand for."""
    unknown = unknown[:_MOST_SUGGESTED]
    found: dict[str, str] = {}
    for key in (_bare, _as_number, _stem) if unknown else ():
        wanted = {key(name): name for name in unknown if name not in found}
        wanted.pop("", None)
        for tip in tips if wanted else ():
            if (name := wanted.get(key(tip))) is not None:
                found.setdefault(name, tip)
    # One slip of the keys. Accessions differ by a digit as a rule, so digits must agree.
    for name in [name for name in unknown if name not in found][:5]:
        digits = re.sub(r"\D", "", name)
        alike = [tip for tip in tips[:_MOST_COMPARED] if re.sub(r"\D", "", tip) == digits]
        for tip in difflib.get_close_matches(name, alike, 1, 0.85):
            found[name] = tip
    return {name: found[name] for name in unknown if name in found}


def _bare(name: str) -> str:
    return re.sub(r"\W+", "", loosely(name))


def _as_number(name: str) -> str:
    """What a spreadsheet makes of 562.22530, or of 001."""
    number = re.fullmatch(r"0*(\d+)(?:[.,](\d*?)0*)?", name)
    return f"{number[1]}.{number[2] or ''}" if number else ""


def _stem(name: str) -> str:
    """Without the ending of a file, the version of an accession, or further fields."""
    return _bare(re.sub(r"(?<=[A-Za-z])(.*?)[.|].*", r"\1", name, count=1))
