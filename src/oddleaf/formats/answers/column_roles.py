"""Which column of a table plays which part in a question or an answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from oddleaf.core.titles import ANSWER_TITLES, ANSWERS, QUESTIONS, Form, Titles, form_of, plain
from oddleaf.errors import InputError, Location, argument, note, quoted, some
from oddleaf.formats.files.reading import FilePath
from oddleaf.formats.tables.header import numbers_its_rows, with_first_row_as_header
from oddleaf.formats.tables.reading import read_table
from oddleaf.formats.tables.table import Table

Columns = str | Sequence[str] | Mapping[str, str] | None
"""The user's roles for the columns: in their order, or each with a column's title."""


class Layout(NamedTuple):
    """The form of a table, and the column that plays each role."""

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
    headers = [list(by_title)] if by_title else [*ANSWER_TITLES.headers, *(f.roles for f in forms)]
    titles = replace(ANSWER_TITLES, given=by_title, headers=headers)
    table = _titled_table(path, titles, forms is ANSWERS)
    if in_order:
        column = _roles_in_order(table, in_order)
    elif table.header is None:
        column = _assume_odd_last(table, say_so=forms is ANSWERS)
    else:
        column = titles.columns(table.header)
    form = form_of(column, forms)
    if form and form.counts == ("weight",) and not (in_order or "weight" in by_title):
        form = form if is_count(table, column["weight"]) else None
    if form is None or any(role not in column for role in by_title):
        raise _unknown_columns(table, column, by_title)
    if form.kind == "odd" and form.answer == "answer":
        note("the item chosen from the three is taken to be the odd one", Location(table.file))
    if table.header is not None and not in_order:
        _require_one_each(table, form, titles)
    table.require_width(1 + max(column.get(role, 0) for role in (*form.roles, "weight")))
    says_item = plain(table.first_row[column[form.roles[-1]]]) == "odditem"
    return table, Layout(form, column, bool(in_order) or form.answer in by_title or says_item)


def _titled_table(path: FilePath, titles: Titles, holds_answers: bool) -> Table:
    """The table under its header, also if that has titles which oddleaf does not know."""
    # Among answers a bare a,b,c may be items, which `_first_row_is_titles` settles.
    doubtful = ["a", "b", "c"] if holds_answers and not titles.given else None
    table = read_table(path, lambda row: titles.is_header(row) and [*map(plain, row)] != doubtful)
    if table.header is None and not table.from_numpy:
        if _first_row_is_titles(table, expected=bool(titles.given)):
            table = with_first_row_as_header(table)
        elif table.first_row == [str(place) for place in range(table.width)]:
            cause = f"the first row, {some(table.first_row)}, is taken as data"
            note(f"{cause}; remove it if pandas wrote it as titles", table.where(0))
    table.require_rows()
    return table


def _roles_in_order(table: Table, roles: list[str]) -> dict[str, int]:
    """The columns of roles that the user gave in order. Untitled row numbers are passed over."""
    if table.header is None and not all(cell[:1].isdigit() for cell in table.first_row):
        note(f"the first row, {some(table.first_row)}, is taken as data", table.where(0))
    spare = table.width > len(roles) and roles[0] != "-"
    row_names = spare and table.first_row[0] == "" and numbers_its_rows(table)
    return {role: place for place, role in enumerate(roles, row_names) if role != "-"}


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
    known = ANSWER_TITLES.patterns
    for role in roles:
        if role != "-" and (role not in known or roles.count(role) > 1):
            cause = "is given twice" if role in known else "is not a role"
            found = f"{quoted(role)} in {argument('columns')} {cause}"
            raise InputError(f"{found}; the roles are {', '.join(known)}")
    titled = [bool(equals) for _, equals, _ in pairs]
    if not any(titled):
        return {}, roles
    if not all(titled):
        ways = "either roles in order, as in a,b,odd, or pairs of role=title"
        raise InputError(f"{argument('columns')} takes {ways}, but not a mix of the two")
    return {role: title.strip() for role, (_, _, title) in zip(roles, pairs, strict=True)}, []


def _first_row_is_titles(table: Table, expected: bool) -> bool:
    """Whether a first row that names no known form is a header all the same."""
    first, rest = table.first_row, table.keep(slice(1, None))
    if first == ["", *map(str, range(len(first) - 1))] and len(first) > 3:
        return True  # pandas' titles for an array and its index
    below = rest.distinct(range(table.width))
    if len(first) <= 3 and below.is_in(first).any():
        return False
    # Items such as NA and n1 look like the titles of votes.
    roles = [role for role in ANSWER_TITLES.columns(first) if not role.startswith("votes")]
    if expected or len(roles) >= 2:
        return True
    if len(rest) and below.str.contains(r"^[\d.e+]*$").all():
        return not all(re.fullmatch(r"[\d.e+]*", cell) for cell in first)
    if len(rest) and first == [str(place) for place in range(len(first))]:
        return True  # pandas' titles for an array, over names
    stems, items = {re.sub(r"\d+$", "", cell) for cell in first}, rest.distinct([0])
    numbered = len(stems) == 1 and stems != {""} and not items.str.starts_with(*stems).any()
    # Among items that are each asked about many times, a row of strangers is a row of titles.
    return (numbered and len(rest) > 0) or len(rest) > 5 * max(1, len(items))


def _assume_odd_last(table: Table, say_so: bool) -> dict[str, int]:
    if table.width > 3:
        return {}
    table.require_width(3)
    if say_so:
        cause = "there is no header, so the odd item is taken to be last"
        how = f"if it is not, give the roles, as in {argument('columns', 'anchor,near,far')}"
        note(f"{cause}; {how}", Location(table.file))
    return {"a": 0, "b": 1, "odd": 2}


def _require_one_each(table: Table, form: Form, titles: Titles) -> None:
    candidates = titles.candidates(table.first_row)
    for role in form.roles:
        if len(rivals := [table.first_row[place] for place in candidates[role]]) > 1:
            cause = f"the columns {some(rivals)} could each be {role!r}"
            remedy = f"rename one, or choose with {argument('columns', f'{role}=TITLE')}"
            raise InputError(f"{cause}; {remedy}", table.where_titles)


def _unknown_columns(table: Table, column: dict[str, int], by_title: dict[str, str]) -> InputError:
    where, found = table.where_titles, some(table.first_row, 12)
    if missing := [title for role, title in by_title.items() if role not in column]:
        return InputError(f"there is no column {some(missing)} among {found}", where)
    example = argument("columns", "anchor,near,far")
    how = f"name them a,b,odd or anchor,near,far, or give their roles, as in {example}"
    if form_of(column, QUESTIONS):
        return InputError(f"the columns {found} hold questions but no answer; {how}", where)
    return InputError(f"cannot tell what the columns {found} hold; {how}", where)
