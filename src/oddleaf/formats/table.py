"""Tables of text: finding the separator and the header in a file, and writing CSV."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from oddleaf.errors import InputError, Location, count, note, quoted
from oddleaf.formats.cells import CELL_END, ROW_END, Cells, split_cells
from oddleaf.formats.files import FilePath, Loaded, name_of, read_utf8
from oddleaf.formats.output import writing
from oddleaf.kernels.arrays import Flags, Floats, Ints

_SEPARATORS = "\t;,| "
_HEAD = re.compile(rb"(?:[^\n]*\n?){1,200}")
_PREAMBLE = re.compile(rb"(?:[ \t]*\n|#[ \t#][^\n]*\n|#\n|sep=.\n)*")
_GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_FORMULA = r"'*[=+\-@\t]"
NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"

IsHeader = Callable[[list[str]], bool]


@dataclass
class Table:
    """The rows of a file as text, with the line of each."""

    file: str
    header: list[str] | None
    header_line: int
    columns: list[pl.Series]
    lines: Ints
    widths: Ints

    def where(self, row: int) -> Location:
        """The file and line of a row."""
        return Location(self.file, int(self.lines[row]))

    def title(self, column: int) -> str:
        """A column as a message names it."""
        return quoted(self.header[column]) if self.header else str(column + 1)

    @cached_property
    def first_row(self) -> list[str]:
        """The header, or else the first row."""
        return self.header or [column[0] for column in self.columns]

    def require_width(self, width: int) -> None:
        """Refuse a row that ends before a column that is needed."""
        widths = self.widths.clip(max=len(self.columns))  # empty last cells make no column
        short = widths < width
        if short.any():
            row = int(short.argmax())
            cause = f"the row has {count(int(widths[row]), 'cell')}, and {width} are needed"
            raise InputError(f"{cause}; complete or remove it", self.where(row))

    def require_filled(self, column: int, needed: Flags | bool = True) -> None:
        """Refuse an empty cell in a column."""
        empty = (self.columns[column] == "").to_numpy() & needed
        if empty.any():
            cause = f"column {self.title(column)} is empty; complete or remove the row"
            raise InputError(cause, self.where(int(empty.argmax())))

    def numbers(self, column: int) -> Floats:
        """A column of finite numbers, with decimal points or decimal commas."""
        text = self.columns[column]
        commas = text.str.contains(",", literal=True)
        grouped = text.str.contains(_GROUPED)
        # 1,250 is plain only beside a number such as 2,5, and 1.250 only beside none.
        unclear = (grouped & (commas != (commas & ~grouped).any())).to_numpy()
        values = text.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
        bad = unclear | ~np.isfinite(values)
        if bad.any():
            row = int(bad.argmax())
            cause = "could have decimals or thousands" if unclear[row] else "is not a plain number"
            found = f"{quoted(text[row])} in column {self.title(column)} {cause}"
            raise InputError(f"{found}; write it as 1250 or 1.25, or remove it", self.where(row))
        return values

    def keep(self, rows: Flags) -> "Table":
        """The table with only some of its rows."""
        if rows.all():
            return self
        columns = [column.filter(rows) for column in self.columns]
        lines, widths = self.lines[rows], self.widths[rows]
        return Table(self.file, self.header, self.header_line, columns, lines, widths)

    def leave_out(self, rows: Flags, reason: str) -> "Table":
        """The table without some rows, which a note counts."""
        if rows.any():
            where = self.where(int(rows.argmax()))
            later = ", this the first" if rows.sum() > 1 else ""
            note(f"left out {count(int(rows.sum()), 'row')} {reason}{later}", where)
        return self.keep(~rows)

    def with_first_row_as_header(self) -> "Table":
        """The same table, its first row taken as the names of the columns."""
        rest = self.keep(np.arange(len(self.lines)) > 0)
        rest.header, rest.header_line = self.first_row, int(self.lines[0])
        return rest


def read_table(path: FilePath, is_header: IsHeader, row_names: bool = False) -> Table:
    """Read delimited text. The header is the first early row that `is_header`; it may be absent.

    R writes no title over its row names. They are numbers, or with `row_names` any distinct text.
    """
    file, data = name_of(path), read_utf8(path)
    data = _uncommented(data, is_header)
    head = _match(_HEAD, data)
    separator, header, header_line = _find_header(head, is_header)
    if header is None:
        start = len(_match(_PREAMBLE, data))
        separator = _likeliest_separator(_match(_HEAD, data[start : start + len(head)]))
    else:
        start = len(b"\n".join(head.split(b"\n")[: header_line - 1])) + (header_line > 1)
    cells = split_cells(data[start:], separator, data.count(b"\n", 0, start) + 1)
    cells.require_closed_quotes(file)
    if not len(cells.lines):
        raise InputError("the file is empty; it needs at least one row", Location(file, 1))
    table = _tabulate(file, cells, header is not None)
    return table if header is None else _under_header(table, header, cells.filled, row_names)


def has_header(file: Loaded, is_header: IsHeader) -> bool:
    """Whether `read_table` would find a header, at the cost of the first lines."""
    return _find_header(_match(_HEAD, file.data), is_header)[1] is not None


def _uncommented(data: bytes, is_header: IsHeader) -> bytes:
    """NumPy writes its header as a comment, whose mark is no column."""
    titles = data[2 : data.find(b"\n")] if data.startswith(b"# ") else b""
    return data[2:] if titles and _find_header(titles, is_header)[1] else data


def _match(pattern: re.Pattern[bytes], data: bytes) -> bytes:
    found = pattern.match(data)
    return found[0] if found else b""


def _find_header(head: bytes, is_header: IsHeader) -> tuple[str, list[str] | None, int]:
    found = []
    for separator in _SEPARATORS:
        cells = split_cells(head, separator)
        rows = cells.rows()
        for place, row in enumerate(rows[:30]):
            # A title in prose can hold the columns' names too, but is wider than the rows below.
            below = cells.widths[place + 1 :]
            prose = separator == " " and len(below) > 0 and len(row) > below.max() + 1
            if not prose and is_header(row):
                found.append((separator, row[: cells.filled[place]], int(cells.lines[place])))
                break
        if found and separator == "|":
            break
    return min(found, key=lambda option: option[2], default=("", None, 0))


def _likeliest_separator(head: bytes) -> str:
    """The first separator that splits most rows, blanks being the last resort."""
    for separator in _SEPARATORS:
        widths = split_cells(head, separator).widths
        if 2 * np.count_nonzero(widths > 1) > len(widths):
            return separator
    return ","


def _tabulate(file: str, cells: Cells, has_header: bool) -> Table:
    usual = Counter(cells.filled[:200].tolist()).most_common(1)[0][0]
    width = max(int(cells.filled[0]), usual) if has_header else usual
    if has_header and usual != cells.filled[0] + 1:
        width = min(int(cells.widths[0]), int(cells.filled.max()))
    wide = cells.filled > width
    if wide.any():
        raise _too_wide(
            int(cells.filled[wide][0]), width, Location(file, int(cells.lines[wide][0]))
        )
    # Polars takes the number of columns from the first row, so it is given one.
    titles = CELL_END.join(b"%d" % column for column in range(width)) + ROW_END
    frame = pl.read_csv(
        titles + cells.text,
        separator=CELL_END.decode(),
        eol_char=ROW_END.decode(),
        quote_char=None,
        infer_schema=False,
        truncate_ragged_lines=True,
    ).fill_null("")
    if b"'" in cells.text:
        frame = frame.select(pl.all().str.replace(f"^'({_FORMULA})", "$1"))
    return Table(file, None, 0, frame.get_columns(), cells.lines, cells.widths)


def _too_wide(found: int, expected: int, where: Location) -> InputError:
    cause = f"the row has {found} cells where {expected} are expected"
    return InputError(f"{cause}; put a name that holds the separator in double quotes", where)


def _under_header(table: Table, header: list[str], filled: Ints, named: bool) -> Table:
    if len(table.columns) > table.widths[0]:
        row_names = table.columns[0][1:]
        named = named and bool((table.widths[1:] == len(table.columns)).all())
        if not ((named or row_names.str.contains(r"^\d+$").all()) and row_names.is_unique().all()):
            row = int((filled > len(header)).argmax())
            raise _too_wide(int(filled[row]), len(header), table.where(row))
        header = ["", *header]
    table.header = header + [""] * (len(table.columns) - len(header))
    table.header_line = int(table.lines[0])
    # The header itself, and its copies where files were joined.
    titles = pl.DataFrame(table.columns).select(
        pl.all_horizontal(pl.nth(i) == column[0] for i, column in enumerate(table.columns))
    )
    copies = titles.to_series().to_numpy().copy()
    others = (
        pl.concat([column.filter(~copies) for column in table.columns])
        if copies[1:].any()
        else None
    )
    if others is not None and (others.is_empty() or others.is_in([t for t in header if t]).any()):
        copies[1:] = False  # items that are named like the columns
    return table.keep(~copies)


def write_table(path: FilePath, header: Sequence[str], columns: Sequence[pl.Series]) -> None:
    """Write text columns as CSV, or with tabs if the name ends in .tsv.

    A cell that a spreadsheet would run as a formula gets an apostrophe, which `read_table` removes.
    """
    separator = "\t" if name_of(path).lower().endswith(".tsv") else ","
    frame = pl.DataFrame(
        pl.concat([pl.Series([title]), column]).alias(str(place))
        for place, (title, column) in enumerate(zip(header, columns, strict=True))
    )
    cell = pl.all()
    formula = cell.str.contains(f"^{_FORMULA}") & ~cell.str.contains(NUMBER)
    frame = frame.select(pl.when(formula).then("'" + cell).otherwise(cell).name.keep())
    in_quotes = '"' + cell.str.replace_all('"', '""') + '"'
    fragile = cell.str.contains(f'[{separator}"\n\r]|^[ \t]|[ \t]$')
    frame = frame.select(pl.when(fragile).then(in_quotes).otherwise(cell).name.keep())
    with writing(path) as stream:
        for part in frame.iter_slices(10**6):
            text = part.write_csv(include_header=False, separator=separator, quote_style="never")
            stream.write(text.encode())
