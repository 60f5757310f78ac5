"""Bringing lists, wide tables and screens into plain form: one question a row, one item a cell."""

import re
from collections.abc import Collection

import numpy as np

from oddleaf.errors import InputError, Location, argument, count, note, some
from oddleaf.formats.answers.screens import as_anchored, no_picks
from oddleaf.formats.answers.trials import without_empty_trials
from oddleaf.formats.tables.reshape import holds_lists, spread, stacked
from oddleaf.formats.tables.table import Table

Roles = dict[str, list[int]]
"""The columns that could play each role."""

LISTS = ("options", "anchored", "votes", "ranking")
"""The roles that take several columns, or one with a list in each cell."""
PICKS = ("ranking", "odd", "central", "near", "position", "position0", "answer")
"""The roles of an answer."""
_KEPT = ("participant", "weight")


def plain_form(table: Table, roles: Roles, given: Collection[str]) -> tuple[Table, Roles]:
    """The table and its roles, with none of `LISTS` among them, and one column for the answer."""
    roles = dict(roles)
    pick = min(
        roles.keys() & PICKS, key=lambda own: (own not in given, PICKS.index(own)), default=""
    )
    for role in ("options", "anchored", "votes"):
        if len(roles.get(role, ())) == 1:
            table, roles[role] = spread(table, roles[role][0])
    if "anchored" in roles:
        roles["anchor"], roles["options"] = roles["anchored"][:1], roles.pop("anchored")[1:]
    elif "anchor" not in given and pick in ("odd", "central") and "options" in roles:
        roles.pop("anchor", None)
    if pick in given and len(roles[pick]) > 1 and _is_wide(table, roles, pick):
        table, roles = _one_answer_a_row(table, roles, pick)
    if "options" not in roles and pick == "ranking":
        roles["options"] = [
            own for role in ("left", "right", *"abc") for own in roles.get(role, ())
        ]
    if "options" in roles:
        return _from_options(table, roles, pick)
    return table, _with_votes(table, roles)


def _is_wide(table: Table, roles: Roles, pick: str) -> bool:
    """Whether several columns of answers are participants, and not the picks on one screen."""
    columns = roles[pick]
    if re.search(r"_1$", table.first_row[columns[0]]) and pick == "ranking":
        return False
    if pick == "ranking":
        return holds_lists(table, columns[0])
    if "anchor" not in roles or len(options := roles.get("options", [])) <= 2:
        return True
    cells = np.column_stack([table.cells(own).to_physical().to_numpy() for own in columns])
    cells.sort(axis=1)
    filled = ~np.isin(cells, table.codes_of(no_picks(table, columns, options)).to_numpy())
    agree = (cells[:, 1:] == cells[:, :-1]) & filled[:, 1:]
    if agree.any() or filled.sum(axis=1).max(initial=0) >= len(options):
        return True
    titles = some(table.first_row[own] for own in columns)
    note(
        f"the columns {titles} never agree, so they are taken as picks on one screen",
        Location(table.file),
    )
    return False


def _one_answer_a_row(table: Table, roles: Roles, pick: str) -> tuple[Table, Roles]:
    """A table with one column a participant, as one with a row for each answer."""
    kept = sorted(set(range(table.width)).difference(roles[pick]))
    table = stacked(table, roles[pick], kept)
    if (empty := table.holds(table.width - 1, "")).any():
        note(f"passed over {count(int(empty.sum()), 'empty cell')}", Location(table.file))
    place = {column: new for new, column in enumerate(kept)}
    roles = {role: [place[own] for own in old] for role, old in roles.items() if role != pick}
    return table.keep(~empty), {"participant": [len(kept)]} | roles | {pick: [len(kept) + 1]}


def _from_options(table: Table, roles: Roles, pick: str) -> tuple[Table, Roles]:
    """Three options are a question by themselves, and so are two with an anchor."""
    anchor, size = roles.get("anchor", [])[:1], 2 if "anchor" in roles else 3
    options = roles.pop("options")
    others = {role: own for role, own in roles.items() if role in (*_KEPT, "screen", "votes", pick)}
    table = without_empty_trials(table, options[1:] if len(options) > 1 else options)
    options = [own for own in options if not table.holds(own, "").all()] if len(table) else options
    picks = roles.get(pick, [])
    if anchor and len(picks) == 1 and holds_lists(table, picks[0]):
        table, picks = spread(table, picks[0])
    several = len(options) > 2 or picks != roles.get(pick, [])[:1] or pick == "ranking"
    if anchor and picks and options and several:
        return _from_screens(table, anchor[0], options, picks, pick, others)
    if not options or (len(options) != size and len(table)):
        cause = (
            f"there are {count(len(options), 'option')}, {'with' if anchor else 'and no'} anchor"
        )
        ways = "a question has three options, or an anchor and two or more with an answer"
        remedy = f"correct {argument('columns')}, or choose rows with {argument('where')}"
        raise InputError(f"{cause}; {ways}; {remedy}", Location(table.file))
    if pick == "ranking":
        how = argument("columns", "anchor=TITLE")
        raise InputError(f"a ranking needs an anchor; name it with {how}", Location(table.file))
    sides = ("left", "right") if picks else ("near", "far")
    items = zip(("anchor", *sides) if anchor else "abc", anchor + options * 3, strict=False)
    return table, _with_votes(table, others | {role: [own] for role, own in items})


def _from_screens(
    table: Table, anchor: int, options: list[int], picks: list[int], pick: str, others: Roles
) -> tuple[Table, Roles]:
    used = {anchor, *options, *picks}
    kept = [own for own in range(table.width) if own not in used]
    table = as_anchored(table, anchor, options, picks, pick, kept)
    roles = {role: [kept.index(others[role][0])] for role in _KEPT if role in others}
    added = enumerate(("anchor", "near", "far", "screen"), len(kept))
    return table, roles | {role: [column] for column, role in added}


def _with_votes(table: Table, roles: Roles) -> Roles:
    """The roles with a list of votes given out to the options."""
    if not (votes := roles.pop("votes", None)):
        return roles
    sides = ("near", "far"), ("left", "right"), ("a", "b")
    anchored = [own for own in sides if "anchor" in roles and roles.keys() >= set(own)]
    options = anchored[0] if anchored else ("a", "b", "c", "none")[: max(3, len(votes))]
    if len(votes) != len(options):
        cause = f"there are {len(votes)} counts of votes a row, for {len(options)} options"
        raise InputError(f"{cause}; correct {argument('columns')}", Location(table.file))
    return roles | {f"votes_{role}": [own] for role, own in zip(options, votes, strict=True)}
