"""Which column of a table plays which part in a question or an answer."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from oddleaf.errors import InputError, Location, note, quoted, some
from oddleaf.formats.files.reading import FilePath
from oddleaf.formats.tables.table import Table, read_table

Columns = str | Sequence[str] | Mapping[str, str] | None

UNTITLED_LIST = ["", "x"], ["", "0"]
"""The headers that R and pandas write over a plain list and its row names."""
THING = "(?:item|object|image|img|stimulus|stim|option|word)"
_MEMBER = f"(?:(?:triplet)?{THING}s?|triplet)"
_VOTES = "(?:n|num|counts?|votes?)(?:for)?(?:{0})|(?:{0})(?:counts?|votes)"
_TITLES = {
    "a": f"a|{_MEMBER}[1a]|first",
    "b": f"b|{_MEMBER}[2b]|second",
    "c": f"c|{_MEMBER}[3c]|third",
    "odd": "odd|oddone|oddoneout|odditem|outlier",
    "central": "(?:most|chosen)?central|chosencent(?:er|re)",
    "anchor": "anchor|head|center|centre|reference|ref|target",
    "near": "near|nearer|close|closer|positive",
    "far": "far|farther|further|negative|loser",
    "left": "left",
    "right": "right",
    "answer": "answer|choice|chosen|response|selected|winner",
    "position": "oddposition|answerposition",
    "weight": "weights?|counts?|votes",
    "participant": "(?:participant|subject|subj|worker|rater|annotator|respondent|user)(?:id)?"
    "|puid|participantuid",
}
_TITLES |= {
    "votes_a": _VOTES.format(_TITLES["a"] + "|1"),
    "votes_b": _VOTES.format(_TITLES["b"] + "|2"),
    "votes_c": _VOTES.format(_TITLES["c"] + "|3"),
    **{f"votes_{role}": _VOTES.format(role) for role in ("none", "left", "right", "near", "far")},
}
_ANY_TITLE = "|".join(f"(?P<{role}>{titles})" for role, titles in _TITLES.items())
_TRIPLET_TOOLS = {"anchor": "center", "left": "left", "right": "right", "answer": "answer"}
_NEXT = {
    "anchor": "targetcenter",
    "left": "targetleft",
    "right": "targetright",
    "answer": "targetwinner",
}
_HOW = "name them a,b,odd or anchor,near,far, or give their roles, as in --columns anchor,near,far"


class Form(NamedTuple):
    """A way to lay out a row: the three items, and the answer unless their order gives it."""

    kind: str
    items: tuple[str, str, str]
    answer: str | None = None
    counts: tuple[str, ...] = ()
    """In place of an answer, the votes for each option, or the first's lead over the second."""

    @property
    def roles(self) -> tuple[str, ...]:
        return (*self.items, *self.counts) if self.answer is None else (*self.items, self.answer)


_SHOWN, _SIDES, _OPTIONS = ("a", "b", "c"), ("anchor", "left", "right"), ("anchor", "a", "b")
_ORDERED = ("anchor", "near", "far")
SINGLE_ANSWERS = (
    *(Form("odd", _SHOWN, answer) for answer in ("odd", "position", "answer")),
    Form("odd", ("a", "b", "odd")),
    Form("anchor", _ORDERED),
    *(Form("anchor", _SIDES, answer) for answer in ("near", "position", "answer")),
    Form("anchor", ("anchor", "answer", "far")),
    *(Form("anchor", _OPTIONS, answer) for answer in ("near", "position", "answer")),
)
_UNANSWERED = Form("odd", _SHOWN), Form("anchor", _SIDES)
ANSWERS = (
    Form("anchor", _ORDERED, counts=("votes_near", "votes_far")),
    Form("central", _SHOWN, "central"),
    *SINGLE_ANSWERS,
    Form("central", ("a", "b", "central")),
    Form("odd", _SHOWN, counts=("votes_a", "votes_b", "votes_c")),
    Form("anchor", _SIDES, counts=("votes_left", "votes_right")),
    Form("anchor", _OPTIONS, counts=("votes_a", "votes_b")),
    *(Form("anchor", items, counts=("weight",)) for items in (_SIDES, _OPTIONS)),
)
QUESTIONS = (*_UNANSWERED, *SINGLE_ANSWERS, Form("anchor", _OPTIONS))


class Layout(NamedTuple):
    form: Form
    column: dict[str, int]
    stated: bool
    """Whether the user, or its title, said that the answer's column holds items or positions."""

    @property
    def shown(self) -> list[int]:
        """The columns of the three items."""
        return [self.column[role] for role in self.form.items]


def read_rows(path: FilePath, columns: Columns, forms: Sequence[Form]) -> tuple[Table, Layout]:
    """A table in one of the forms, every row of which reaches the columns that the form needs."""
    by_title, in_order = _parse(columns)
    table = read_table(path, lambda row: _is_header(row, by_title, forms))
    if table.header is None and table.header_unsure and _first_row_is_titles(table, bool(by_title)):
        table = table.with_first_row_as_header()
    table.require_rows()
    _note_counted_titles(table)
    column = _roles_of(table, by_title, in_order, forms is ANSWERS)
    form = _form_of(column, forms)
    if form and form.counts == ("weight",) and not (in_order or "weight" in by_title):
        form = form if is_count(table, column["weight"]) else None
    if form is None or any(role not in column for role in by_title):
        raise _unknown_columns(table, column, by_title)
    if form.kind == "odd" and form.answer == "answer":
        note("the item chosen from the three is taken to be the odd one", Location(table.file))
    if table.header is not None and not in_order:
        _require_one_each(table, {role: column[role] for role in form.roles}, by_title)
    table.require_width(1 + max(column.get(role, 0) for role in (*form.roles, "weight")))
    says_item = plain(table.first_row[column[form.roles[-1]]]) == "odditem"
    return table, Layout(form, column, bool(in_order) or form.answer in by_title or says_item)


def _note_counted_titles(table: Table) -> None:
    """Over ids that are numbers, the titles that pandas gives an array look like a row."""
    counted = [str(place) for place in range(table.width)]
    if table.header is None and table.header_unsure and table.first_row == counted:
        cause = f"the first row, {some(counted)}, is taken as data"
        note(f"{cause}; remove it if pandas wrote it as titles", table.where(0))


def _roles_of(
    table: Table, by_title: dict[str, str], in_order: list[str], answers: bool
) -> dict[str, int]:
    if in_order:
        if table.header is None and not all(cell[:1].isdigit() for cell in table.first_row):
            note(f"the first row, {some(table.first_row)}, is taken as data", table.where(0))
        spare = table.width > len(in_order) and in_order[0] != "-"
        row_names = spare and table.first_row[0] == "" and table.numbers_its_rows()
        return {role: place for place, role in enumerate(in_order, row_names) if role != "-"}
    return (
        _assume_odd_last(table, answers)
        if table.header is None
        else _roles_in(table.header, by_title)
    )


def is_count(table: Table, column: int) -> bool:
    """Whether a column of weights is titled as a number of votes."""
    return plain(table.first_row[column]) in ("count", "counts", "votes")


def _parse(columns: Columns) -> tuple[dict[str, str], list[str]]:
    """The user's roles, either with column titles or in the order of the columns."""
    if isinstance(columns, Mapping):
        parts = [f"{role}={title}" for role, title in columns.items()]
    else:
        parts = columns.split(",") if isinstance(columns, str) else list(columns or ())
    pairs = [part.partition("=") for part in parts]
    roles = [role.strip().lower() or "-" for role, _, _ in pairs]
    for role in roles:
        if role != "-" and (role not in _TITLES or roles.count(role) > 1):
            cause = "is given twice" if role in _TITLES else "is not a role"
            raise InputError(
                f"--columns: {quoted(role)} {cause}; the roles are {', '.join(_TITLES)}"
            )
    titled = [bool(equals) for _, equals, _ in pairs]
    if not any(titled):
        return {}, roles
    if not all(titled):
        raise InputError("--columns takes roles in order, a,b,odd, or role=title pairs, not a mix")
    return {role: title.strip() for role, (_, _, title) in zip(roles, pairs, strict=True)}, []


def plain(title: str) -> str:
    """A title without regard to case, blanks and punctuation."""
    return re.sub(r"[\W_]+", "", title).casefold()


@lru_cache(maxsize=4096)
def _usual_role(title: str) -> str | None:
    found = re.fullmatch(_ANY_TITLE, title)
    return found.lastgroup if found else None


def _candidates(header: list[str], by_title: dict[str, str]) -> dict[str, list[int]]:
    """The columns that could play each role."""
    titles = list(map(plain, header))
    named = {role: plain(title) for role, title in by_title.items()}
    for export in (_TRIPLET_TOOLS, _NEXT):  # these give each item twice: by number, and by name
        if set(export.values()).issubset(titles) and named.keys() <= {"participant", "weight"}:
            named |= export
    found: dict[str, list[int]] = {}
    for place, title in enumerate(titles):
        roles = [role for role, wanted in named.items() if wanted == title]
        if not roles and (usual := _usual_role(title)) and usual not in named:
            roles = [usual]
        for role in roles:
            found.setdefault(role, []).append(place)
    return found


def _roles_in(header: list[str], by_title: dict[str, str]) -> dict[str, int]:
    return {role: places[0] for role, places in _candidates(header, by_title).items()}


def form_of_titles(header: list[str]) -> tuple[Form | None, dict[str, int]]:
    """The form that some titles tell, one with answers by preference; and each role's column."""
    column = _roles_in(header, {})
    return _form_of(column, (*SINGLE_ANSWERS, *_UNANSWERED)), column


def _form_of(column: dict[str, int], forms: Sequence[Form]) -> Form | None:
    return next((form for form in forms if all(role in column for role in form.roles)), None)


def _is_header(row: list[str], by_title: dict[str, str], forms: Sequence[Form]) -> bool:
    column = _roles_in(row, by_title)
    if by_title:
        return all(role in column for role in by_title)
    # Among answers a bare a,b,c may be items, which `_first_row_is_titles` settles.
    maybe_items = forms is ANSWERS and tuple(map(plain, row)) == _SHOWN
    return _form_of(column, (*_UNANSWERED, *ANSWERS, *forms)) is not None and not maybe_items


def _first_row_is_titles(table: Table, expected: bool) -> bool:
    """Whether a first row that names no known form is a header all the same."""
    first, below = table.first_row, table.distinct(range(table.width), first=1)
    if first == ["", *map(str, range(len(first) - 1))] and len(first) > 3:
        return True  # pandas' titles for an array and its index
    if len(first) <= 3 and np.isin(table.codes[0], below).any():
        return False
    roles = [role for role in _roles_in(first, {}) if not role.startswith("votes")]  # NA, n1
    if expected or len(roles) >= 2:
        return True
    numeric = table.texts.gather(below).str.contains(r"^[\d.e+]*$").all()
    if len(table.lines) > 1 and numeric:
        return not all(re.fullmatch(r"[\d.e+]*", cell) for cell in first)
    if len(table.lines) > 1 and first == [str(place) for place in range(len(first))]:
        return True  # pandas' titles for an array, over names
    stems = {re.sub(r"\d+$", "", cell) for cell in first}
    items = table.texts.gather(table.distinct([0], first=1))
    numbered = len(stems) == 1 and stems != {""} and not items.str.starts_with(*stems).any()
    # Among items that are each asked about many times, a row of strangers is a row of titles.
    return (numbered and len(table.lines) > 1) or len(table.lines) - 1 > 5 * max(1, len(items))


def _assume_odd_last(table: Table, say_so: bool) -> dict[str, int]:
    if table.width > 3:
        return {}
    table.require_width(3)
    if say_so:
        message = "no header, so the odd item is taken to be last; else use --columns"
        note(f"{message}, such as --columns anchor,near,far", Location(table.file))
    return {"a": 0, "b": 1, "odd": 2}


def _require_one_each(table: Table, column: dict[str, int], by_title: dict[str, str]) -> None:
    candidates = _candidates(table.first_row, by_title)
    for role in column:
        titles = [table.first_row[place] for place in candidates[role]]
        if len(titles) > 1:
            cause = f"columns {some(titles)} could each be {role!r}; rename one, or use --columns"
            raise InputError(cause, Location(table.file, table.header_line))


def _unknown_columns(table: Table, column: dict[str, int], by_title: dict[str, str]) -> InputError:
    where = Location(table.file, table.header_line or int(table.lines[0]))
    found = some(table.first_row, 12)
    missing = [title for role, title in by_title.items() if role not in column]
    if missing:
        return InputError(f"there is no column {some(missing)} among {found}", where)
    if _form_of(column, QUESTIONS):
        return InputError(f"the columns {found} hold questions but no answer; {_HOW}", where)
    return InputError(f"cannot tell what the columns {found} hold; {_HOW}", where)
