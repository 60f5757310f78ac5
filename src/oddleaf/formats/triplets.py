"""Tables of answers."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from oddleaf.core.names import Names
from oddleaf.core.triplets import Participants, Triplets, odd_last, replace
from oddleaf.errors import InputError, Location, note, quoted
from oddleaf.formats.files import FilePath, name_of
from oddleaf.formats.items import FAN_WORD, from_lines, index_items, repeats, shown_in, word_for_fan
from oddleaf.formats.names import read_names
from oddleaf.formats.roles import ANSWERS, Columns, Layout, read_rows
from oddleaf.formats.store import is_store, read_store
from oddleaf.formats.table import Table, write_table
from oddleaf.kernels.arrays import Codes, Floats, Ints
from oddleaf.kernels.lca import FAN

_NO_ANSWER, _NOT_SHOWN = -1, -2


def read_triplets(
    path: FilePath, *, columns: Columns = None, names: Mapping[str, str] | FilePath | None = None
) -> Triplets:
    """Read a table or a store of answers, in order. Assumptions and omissions raise `InputWarning`.

    Args:
        columns: the columns' roles where their titles do not tell: in order, as "anchor,near,far",
            or by title, as {"odd": "picked"}.
        names: a name for each id in the file: a mapping, or the path of a table id,name.
    """
    if names is not None and not isinstance(names, Mapping):
        names = read_names(names)
    if is_store(path):
        if columns or names:
            raise InputError("a store has its own columns and names", Location(name_of(path)))
        answers = read_store(path).answers
        if not len(answers):
            raise InputError("the store has no answer yet", Location(name_of(path)))
        return answers
    table, layout = read_rows(path, columns, ANSWERS)
    first = table.where(0)
    table = _answered(table, layout)
    table = table.leave_out(repeats(table, layout), "in which an item appears twice")
    odd = _odd_positions(table, layout)
    table, odd = table.leave_out(odd == _NO_ANSWER, "with no answer"), odd[odd != _NO_ANSWER]
    if not len(table.lines):
        cause = "no row holds an answer about three different items; at least one is needed"
        raise InputError(cause, first)
    rows, items = index_items(table, layout, names)
    rows = odd_last(rows, odd)
    if layout.form.answer is None:
        _note_placeholders(rows, items, table)
    triplets = Triplets(rows, layout.form.kind, items, _weights(table, layout), fans=odd == FAN)
    if layout.column.get("participant", len(table.columns)) < len(table.columns):
        column = table.columns[layout.column["participant"]]
        people = Names.in_order(column.unique())
        code = column.replace_strict(
            list(people), pl.Series(np.arange(len(people), dtype=np.int32))
        )
        triplets = replace(triplets, participants=Participants(code.to_numpy(), people))
    return from_lines(triplets, table)


def write_triplets(triplets: Triplets, path: FilePath) -> None:
    """Write answers as a CSV file that `read_triplets` reads back."""
    names = pl.Series(list(triplets.names), dtype=pl.String)
    columns = [names.gather(column) for column in triplets._rows.T]
    header = ["anchor", "near", "far"] if triplets.kind == "anchor" else ["a", "b", "odd"]
    if triplets._fans.any():
        word = word_for_fan(triplets.names)
        like_positions = any(name in triplets.names.position for name in "123abcABC")
        header[2:] = "c", "odd item" if like_positions else "odd"
        columns.append(columns[2].clone().scatter(np.flatnonzero(triplets._fans), word))
    if np.any(triplets._weights != 1):
        header.append("weight")
        columns.append(pl.Series(triplets._weights).cast(pl.String).str.strip_suffix(".0"))
    if triplets.participants is not None:
        header.append("participant")
        columns.append(pl.Series(triplets.participants.tolist(), dtype=pl.String))
    write_table(path, header, columns)


def _note_placeholders(rows: Ints, items: Names, table: Table) -> None:
    """An item such as NA that is only ever the last of a row is likelier a missing answer."""
    for word in ("NA", "NaN", "nan", "N/A", "NULL", "None", FAN_WORD):
        item = items.position.get(word)
        if item is not None and not np.any(rows[:, :2] == item):
            message = f"{word!r} is taken as an item; to skip a question leave the answer empty"
            note(message, table.where(int((rows[:, 2] == item).argmax())))


def _answered(table: Table, layout: Layout) -> Table:
    """The table without its skipped questions; any other empty cell is an error."""
    form = layout.form
    answer = table.columns[layout.column[form.answer or form.items[2]]]
    skipped = (answer == "").to_numpy()
    if form.answer is None and form.kind == "anchor":
        skipped = skipped & (table.columns[layout.column[form.items[1]]] == "").to_numpy()
    for role in form.items:
        table.require_filled(layout.column[role], ~skipped)
    return table.leave_out(skipped, "with no answer")


def _odd_positions(table: Table, layout: Layout) -> Codes:
    """For each row the odd, or far, item's column among the three; else `FAN` or `_NO_ANSWER`."""
    form = layout.form
    if form.answer is None:
        return np.full(len(table.lines), 2, np.int8)
    answer = table.columns[layout.column[form.answer]]
    by_name, by_place = _read_both_ways(answer, shown_in(table, layout), form.kind)
    names_fit, places_fit = (not np.any(way == _NOT_SHOWN) for way in (by_name, by_place))
    differ = (by_name != by_place) & np.isin(by_place, (0, 1, 2))
    if form.answer == "position" or layout.stated:
        odd = by_place if form.answer == "position" else by_name
    elif names_fit and places_fit and differ.any():
        title = table.first_row[layout.column[form.answer]]
        raise InputError(
            f"column {quoted(title)} could hold ids or positions; say which with "
            f"--columns '{form.answer}={title}' or --columns 'position={title}'",
            table.where(int(differ.argmax())),
        )
    else:
        odd = min(by_name, by_place, key=lambda way: np.count_nonzero(way == _NOT_SHOWN))
    if np.any(odd == _NOT_SHOWN):
        row = int((odd == _NOT_SHOWN).argmax())
        cause = f"the answer {quoted(answer[row])} is neither an item on offer nor its position"
        from_zero = answer.is_in(["0", "1", "2"]).all()
        remedy = "if they count from 0, add 1 to the column" if from_zero else "correct the row"
        raise InputError(f"{cause}, counted from 1; {remedy}", table.where(row))
    return odd


def _read_both_ways(answer: pl.Series, shown: list[pl.Series], kind: str) -> tuple[Codes, Codes]:
    """The odd positions if the answers name items, and if they give positions."""
    # pandas writes a column of whole numbers with gaps as 3.0, and R marks a gap with NA.
    whole = answer.str.replace(r"^(\d+)\.0$", "$1")
    words = {"na": _NO_ANSWER, "nan": _NO_ANSWER, "n/a": _NO_ANSWER, "null": _NO_ANSWER}
    if kind == "odd":
        words[FAN_WORD] = FAN
        places, options = {"1": 0, "2": 1, "3": 2, "a": 0, "b": 1, "c": 2}, {0: 0, 1: 1, 2: 2}
    else:
        places, options = {"1": 2, "2": 1, "left": 2, "right": 1}, {1: 2, 2: 1}
    word = whole.str.to_lowercase().str.strip_chars("()")
    by_name, by_place = (
        word.replace_strict(known, default=_NOT_SHOWN, return_dtype=pl.Int8).to_numpy().copy()
        for known in (words, words | places)
    )
    for spelling in (whole, answer):
        for column, odd in options.items():
            by_name[(spelling == shown[column]).to_numpy()] = odd
    return by_name, by_place


def _weights(table: Table, layout: Layout) -> Floats | None:
    if "weight" not in layout.column:
        return None
    weights = table.numbers(layout.column["weight"])
    if weights.min() < 0:
        row = int((weights < 0).argmax())
        raise InputError(f"the weight {weights[row]:g} is negative; correct it", table.where(row))
    return weights
