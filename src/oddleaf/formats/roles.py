"""Which column of a table plays which part in a question or an answer."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oddleaf.errors import InputError, Location, note, quoted, some
from oddleaf.formats.files import FilePath
from oddleaf.formats.table import Table, read_table

Columns = str | Sequence[str] | Mapping[str, str] | None

THING = "(?:item|object|image|img|stimulus|stim|option|word)"
_TITLES = {
    "a": f"a|{THING}[1a]|first",
    "b": f"b|{THING}[2b]|second",
    "c": f"c|{THING}[3c]|third",
    "odd": "odd|oddone|oddoneout|odditem|outlier",
    "anchor": "anchor|head|center|centre|reference|ref|target",
    "near": "near|nearer|close|closer|positive",
    "far": "far|farther|further|negative|loser",
    "left": "left",
    "right": "right",
    "answer": "answer|choice|chosen|response|selected|winner",
    "position": "oddposition|answerposition",
    "weight": "weights?|counts?|votes",
    "participant": "(?:participant|subject|subj|worker|rater|annotator|respondent|user)(?:id)?",
}
_HOW = "name them a,b,odd or anchor,near,far, or give their roles, as in --columns anchor,near,far"


class Form(NamedTuple):
    """A way to lay out a row: the three items, and the answer unless their order gives it."""

    kind: str
    items: tuple[str, str, str]
    answer: str | None = None

    @property
    def roles(self) -> tuple[str, ...]:
        return self.items if self.answer is None else (*self.items, self.answer)


_SHOWN, _SIDES, _OPTIONS = ("a", "b", "c"), ("anchor", "left", "right"), ("anchor", "a", "b")
ANSWERS = (
    *(Form("odd", _SHOWN, answer) for answer in ("odd", "position", "answer")),
    Form("odd", ("a", "b", "odd")),
    Form("anchor", ("anchor", "near", "far")),
    *(Form("anchor", _SIDES, answer) for answer in ("near", "position", "answer")),
    Form("anchor", ("anchor", "answer", "far")),
    *(Form("anchor", _OPTIONS, answer) for answer in ("near", "position", "answer")),
)
QUESTIONS = (Form("odd", _SHOWN), Form("anchor", _SIDES), *ANSWERS)


class Layout(NamedTuple):
    form: Form
    column: dict[str, int]
    stated: bool
    """Whether the user, or its title, said that the answer's column holds items or positions."""


def read_rows(path: FilePath, columns: Columns, forms: Sequence[Form]) -> tuple[Table, Layout]:
    """A table in one of the forms, every row of which reaches the columns that the form needs."""
    by_title, in_order = _parse(columns)
    table = read_table(path, lambda row: _is_header(row, by_title, forms))
    if table.header is None and _first_row_is_titles(table, bool(by_title)):
        table = table.with_first_row_as_header()
    if in_order:
        column = {role: place for place, role in enumerate(in_order) if role != "-"}
        if table.header is None and not all(cell[:1].isdigit() for cell in table.first_row):
            note(f"the first row, {some(table.first_row)}, is taken as data", table.where(0))
    elif table.header is not None:
        column = _roles_in(table.header, by_title)
    else:
        column = _assume_odd_last(table, forms is ANSWERS)
    form = _form_of(column, forms)
    if form is None or any(role not in column for role in by_title):
        raise _unknown_columns(table, column, by_title)
    if form.kind == "odd" and form.answer == "answer":
        note("the item chosen from the three is taken to be the odd one", Location(table.file))
    if table.header is not None and not in_order:
        _require_one_each(table, {role: column[role] for role in form.roles}, by_title)
    if not len(table.lines):
        raise InputError(
            "there are no rows under the header", Location(table.file, table.header_line)
        )
    table.require_width(1 + max(column.get(role, 0) for role in (*form.roles, "weight")))
    says_item = plain(table.first_row[column[form.roles[-1]]]) == "odditem"
    return table, Layout(form, column, bool(in_order) or form.answer in by_title or says_item)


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


def _plays(title: str, role: str, by_title: dict[str, str]) -> bool:
    if role in by_title:
        return plain(title) == plain(by_title[role])
    taken = plain(title) in map(plain, by_title.values())
    return not taken and re.fullmatch(_TITLES[role], plain(title)) is not None


def _roles_in(header: list[str], by_title: dict[str, str]) -> dict[str, int]:
    return {
        role: place
        for place, title in reversed(list(enumerate(header)))
        for role in _TITLES
        if _plays(title, role, by_title)
    }


def form_of_titles(header: list[str]) -> tuple[Form | None, dict[str, int]]:
    """The form that some titles tell, one with answers by preference; and each role's column."""
    column = _roles_in(header, {})
    return _form_of(column, (*ANSWERS, *QUESTIONS)), column


def _form_of(column: dict[str, int], forms: Sequence[Form]) -> Form | None:
    return next((form for form in forms if all(role in column for role in form.roles)), None)


def _is_header(row: list[str], by_title: dict[str, str], forms: Sequence[Form]) -> bool:
    column = _roles_in(row, by_title)
    if by_title:
        return all(role in column for role in by_title)
    # Among answers a bare a,b,c may be items, which `_first_row_is_titles` settles.
    maybe_items = forms is ANSWERS and tuple(map(plain, row)) == _SHOWN
    return _form_of(column, QUESTIONS) is not None and not maybe_items


def _first_row_is_titles(table: Table, expected: bool) -> bool:
    """Whether a first row that names no known form is a header all the same."""
    first, rest = table.first_row, [column[1:] for column in table.columns]
    if any(column.is_in(first).any() for column in rest if len(first) <= 3):
        return False
    if expected or len(_roles_in(first, {})) >= 2:
        return True
    numeric = [column.str.contains(r"^[\d.e+]*$").all() for column in rest]
    if len(table.lines) > 1 and all(numeric):
        return not all(re.fullmatch(r"[\d.e+]*", cell) for cell in first)
    if len(table.lines) > 1 and first == [str(place) for place in range(len(first))]:
        return True  # pandas' titles for an array, over names
    stems = {re.sub(r"\d+$", "", cell) for cell in first}
    numbered = len(stems) == 1 and stems != {""} and not rest[0].str.starts_with(*stems).any()
    # Among items that are each asked about many times, a row of strangers is a row of titles.
    return (numbered and len(table.lines) > 1) or len(rest[0]) > 5 * max(1, rest[0].n_unique())


def _assume_odd_last(table: Table, say_so: bool) -> dict[str, int]:
    if len(table.columns) > 3:
        return {}
    table.require_width(3)
    if say_so:
        message = "no header, so the odd item is taken to be last; else use --columns"
        note(f"{message}, such as --columns anchor,near,far", Location(table.file))
    return {"a": 0, "b": 1, "odd": 2}


def _require_one_each(table: Table, column: dict[str, int], by_title: dict[str, str]) -> None:
    for role in column:
        titles = [title for title in table.first_row if _plays(title, role, by_title)]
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
