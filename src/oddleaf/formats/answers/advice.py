"""What to say of a table that cannot be read without help: what it holds, and what to try."""

import os
import re
import shlex
from collections.abc import Iterator

from oddleaf.core.titles import ANSWER_TITLES
from oddleaf.errors import InputError, argument, for_caller, printable, some
from oddleaf.formats.tables.reshape import lists_in
from oddleaf.formats.tables.rows import Where, conditions_in
from oddleaf.formats.tables.table import Table

Cells = dict[str, list[list[str]]]
"""For each title, the members of each row's cell: none, one, or those of a list."""

_ROWS, _COLUMNS, _SHOWN = 200, 60, 30
_MOSTLY = 0.8


def needs_help(cause: str, table: Table, where: Where) -> InputError:
    """An error that shows the table's columns, and ends with a command that is likely to work."""
    head = table.keep(slice(_ROWS))
    lines = [f"{cause}. Its columns, with their first values:"]
    for column in range(min(table.width, _SHOWN)):
        values = filter(None, head.column(column).unique(maintain_order=True))
        lines.append(f"  {table.title(column)}: {some(values, 3) or 'empty'}")
    if table.width > _SHOWN:
        lines.append(f"  and {table.width - _SHOWN:,} more")
    roles = _likely_roles(head)
    lines.append(
        "To see whether this reads it rightly, run" if roles else "Give their roles, as in"
    )
    conditions = list(map(str, conditions_in(where)))
    columns = argument("columns", roles or "a=TITLE,b=TITLE,c=TITLE,odd=TITLE")
    sheet = [argument("sheet", table.sheet)] if table.sheet else []
    flags = [columns, *(argument("where", own) for own in conditions), *sheet]
    arguments = [repr(table.file), columns, *[f"where={conditions}"] * bool(conditions), *sheet]
    command = " ".join(["oddleaf export", shlex.quote(table.file), *flags])
    lines.append("  " + for_caller(f"oddleaf.read_triplets({', '.join(arguments)})", command))
    return InputError("\n".join(map(printable, lines)), table.where_titles)


def _likely_roles(table: Table) -> str | None:
    """Roles that fit the first rows, in the words of the argument `columns`."""
    titles = table.header or list(map(str, range(table.width)))
    cells: Cells = {}
    for column, title in enumerate(titles[:_COLUMNS]):
        lists = [list(filter(None, own or ())) for own in lists_in(table.column(column))]
        # JSON and Parquet have given the members of a list x as x_1, x_2, ...
        stem = part[1] if (part := re.fullmatch(r"(.+)_\d+", title)) and table.had_lists else title
        before = cells.get(stem, [[]] * len(lists))
        cells[stem] = [old + new for old, new in zip(before, lists, strict=True)]
    cells = {title: own for title, own in cells.items() if title and any(own) and "," not in title}
    roles = next((own for shown in _shown(cells) if (own := _roles_for(shown, cells))), None)
    if roles and table.header is None:
        role_of = {title: role for role, title in roles}
        return ",".join(role_of.get(title, "-") for title in titles)
    return (roles and ",".join(f"{role}={title}" for role, title in roles)) or None


def _shown(cells: Cells) -> Iterator[list[str]]:
    """Columns that may hold the options: one of lists, or several that share their values."""
    lists = [title for title, own in cells.items() if max(map(len, own)) > 1]
    for title in sorted(lists, key=lambda own: all(word.isdigit() for word in _words(cells, own))):
        yield [title]
    single = [title for title in cells if title not in lists]
    for first in sorted(single, key=lambda own: all(word.isdigit() for word in _words(cells, own))):
        group = [first]
        for title in single[single.index(first) + 1 :]:
            if _alike(cells, group, title) and _share_among(cells, title, group) < 1 - _MOSTLY:
                group.append(title)
        if len(group) > 2:
            yield group


def _roles_for(shown: list[str], cells: Cells) -> list[tuple[str, str]] | None:
    """All roles, if an answer can be found to questions about these columns."""
    rows = [row for row in range(len(cells[shown[0]])) if len(_members(cells, shown, row)) > 1]
    cells = {title: [own[row] for row in rows] for title, own in cells.items()}
    size = max((len(_members(cells, shown, row)) for row in range(len(rows))), default=0)
    rest = [title for title in cells if title not in shown and any(cells[title])]
    anchors = [own for own in rest if max(map(len, cells[own])) == 1 and _alike(cells, shown, own)]
    anchors = [own for own in anchors if _share_among(cells, own, shown) < 1 - _MOSTLY]
    answers = [answer for title in rest if (answer := _as_answer(cells, title, shown, size))]
    answers.sort(key=lambda answer: not ANSWER_TITLES.role_of(answer[1]))
    if len(shown) > 1 and not anchors and answers:  # an anchor is one that is never picked
        never = [own for own in shown if not _share_among(cells, answers[0][1], [own])]
        known = [own for own in shown if ANSWER_TITLES.role_of(own) == "anchor"]
        anchors = known or (never if answers[0][0] in ("answer", "ranking") else [])[:1]
        anchors = anchors or shown[:1] * (size > 3)
        shown = [own for own in shown if own not in anchors]
    if answers and len(positions := [own for role, own in answers if role == answers[0][0]]) > 1:
        stem = os.path.commonprefix(positions)  # noqa: RUF071
        if stem and not any(own.startswith(stem) for own in (*shown, *anchors)):
            answers = [(answers[0][0], f"{stem}*")]
    if (
        len(shown) == 1
        and size == 3
        and not anchors
        and answers[:1] != []
        and answers[0][0] == "votes"
    ):
        return [
            ("options" if len(cells[answers[0][1]][0]) > 2 else "anchored", shown[0]),
            answers[0],
        ]
    if not answers:
        return list(zip(("a", "b", "odd"), shown, strict=True)) if len(shown) == 3 else None
    if not anchors and size != 3:
        return None
    names = ["options"] * len(shown)
    if len(shown) == (2 if anchors else 3):
        names = ["left", "right"] if anchors else ["a", "b", "c"]
    role = "odd" if answers[0][0] == "answer" and not anchors else answers[0][0]
    found = [*zip(["anchor"], anchors, strict=False), *zip(names, shown, strict=True)]
    return [*found, (role, answers[0][1])]


def _as_answer(cells: Cells, title: str, shown: list[str], size: int) -> tuple[str, str] | None:
    """The role in which a column would answer the questions, with its title."""
    several, words = max(map(len, cells[title])) > 1, _words(cells, title)
    if _share_among(cells, title, shown) > _MOSTLY:
        return "ranking" if several else "answer", title
    numbers = {word.removesuffix(".0") for word in words}
    if several:
        return ("votes", title) if all(map(str.isdigit, numbers)) else None
    for role, first in ("position", 1), ("position0", 0):
        fits = numbers <= {str(first + place) for place in range(size)}
        known = ANSWER_TITLES.role_of(title)
        if fits and (len(numbers) > 1 or known) and known not in ("participant", "weight"):
            return role, title
    return None


def _members(cells: Cells, titles: list[str], row: int) -> list[str]:
    return [word for title in titles for word in cells[title][row]]


def _words(cells: Cells, *titles: str) -> set[str]:
    return {word for title in titles for cell in cells[title] for word in cell}


def _alike(cells: Cells, group: list[str], title: str) -> bool:
    """Whether a column holds the same kind of thing as some others: the same values, or endings."""
    own, others = _words(cells, title), _words(cells, *group)
    endings = {re.sub(r"^.*(\.[a-z]\w+)$|.*", r"\1", word) for word in own | others}
    return len(own & others) > len(own) / 4 or (len(endings) == 1 and endings != {""})


def _share_among(cells: Cells, title: str, group: list[str]) -> float:
    """The share of a column's filled cells that name what the same row holds in some others."""
    filled = [(row, set(cell)) for row, cell in enumerate(cells[title]) if cell]
    among = sum(cell.issubset(_members(cells, group, row)) for row, cell in filled)
    return among / max(1, len(filled))
