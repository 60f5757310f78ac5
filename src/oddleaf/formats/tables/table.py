"""Tables of text, read from a file of any format and written as CSV."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from oddleaf.errors import InputError, Location, count, note, quoted, some
from oddleaf.formats.files.limits import ITEMS, NAME_LENGTH, ROWS
from oddleaf.formats.files.reading import FilePath, name_of
from oddleaf.formats.files.writing import writing
from oddleaf.formats.tables.cells import Cells, numbered, split_cells
from oddleaf.formats.tables.dialect import Dialect, IsHeader, dialect_of, with_doubled_quotes
from oddleaf.formats.tables.sheet import Sheet, in_quotes, require_cells, unguarded, with_titles
from oddleaf.formats.tables.sheets import read_sheets
from oddleaf.kernels.arrays import Flags, Floats, Ints

_SLICE = 2**17
_COMMENT = re.compile(rb"\n# .*")
_WHOLE = r"^[+-]?\d{0,3}$"
_ROW_NAME = r"^\d+(\.\d+)?$"  # R numbers the copies of row 7 as 7.1, 7.2
_GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


@dataclass
class Table:
    """The rows of a file as text, with the line of each."""

    file: str
    texts: pl.Series
    """The distinct cells, the empty one first."""
    codes: Ints
    """For each row and column, the cell's place in `texts`."""
    lines: Ints
    widths: Ints
    header: list[str] | None = None
    header_line: int = 0
    header_unsure: bool = True
    """Whether a first row that was not taken as the header could be one all the same."""
    bare_na: bool = False
    """Whether NA stands without quotes in a file that quotes its text, as R marks a gap."""

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.codes.shape[1]

    def column(self, place: int) -> pl.Series:
        """The cells of one column."""
        return self.texts.gather(self.codes[:, place])

    @cached_property
    def columns(self) -> list[pl.Series]:
        """The cells of every column, at 16 bytes each."""
        return [self.column(place) for place in range(self.width)]

    def where(self, row: int) -> Location:
        """The file and line of a row."""
        return Location(self.file, int(self.lines[row]))

    def title(self, column: int) -> str:
        """A column as a message names it."""
        return quoted(self.header[column]) if self.header else str(column + 1)

    @cached_property
    def first_row(self) -> list[str]:
        """The header, or else the first row."""
        return self.header or self.texts.gather(self.codes[0]).to_list()

    def distinct(self, columns: Sequence[int], first: int = 0) -> Ints:
        """The codes that occur in some columns, from a row on."""
        used, last_unused = np.zeros(len(self.texts), bool), len(self.texts)
        for at in range(first, len(self.codes), _SLICE):
            # Soon only the first codes, those of the titles, are unused.
            if (part := self.codes[at : at + _SLICE]).min() <= last_unused:
                used[part.take(columns, axis=1)] = True
                last_unused = used.tobytes().rfind(0)
        return np.flatnonzero(used).astype(np.int32)

    def where_first(self, codes: Ints, columns: Sequence[int]) -> Location:
        """The first row that has one of these cells in some columns."""
        return self.where(int(np.isin(self.codes[:, columns], codes).any(axis=1).argmax()))

    def names_in(self, columns: Sequence[int]) -> Ints:
        """`distinct`, for columns of names, which must keep to the limits."""
        codes = self.distinct(columns)
        codes = codes[codes > 0]
        ITEMS.require(len(codes), Location(self.file))
        names = self.texts.gather(codes)
        lengths, broken = names.str.len_chars().to_numpy(), names.str.contains("\n", literal=True)
        if (too_long := lengths > NAME_LENGTH.most).any():
            NAME_LENGTH.require(int(lengths.max()), self.where_first(codes[too_long], columns))
        if broken.any():
            where = self.where_first(codes[broken.to_numpy()], columns)
            note("a name runs over several lines; a stray quote may have swallowed rows", where)
        return codes

    def require_rows(self) -> None:
        """Refuse a table that is only a header."""
        if not len(self.lines):
            where = Location(self.file, self.header_line or 1)
            raise InputError("there are no rows under the header; add some", where)

    def require_width(self, width: int) -> None:
        """Refuse a row that ends before a column that is needed."""
        if len(self.lines) and min(self.widths.min(), self.width) < width:
            widths = self.widths.clip(max=self.width)  # empty last cells make no column
            row = int((widths < width).argmax())
            cause = f"the row has {count(int(widths[row]), 'cell')}, and {width} are needed"
            raise InputError(f"{cause}; complete or remove it", self.where(row))

    def require_filled(self, column: int, needed: Flags | bool = True) -> None:
        """Refuse an empty cell in a column."""
        empty = self.codes[:, column] == 0
        if empty.any() and (empty := empty & needed).any():
            cause = f"column {self.title(column)} is empty; complete or remove the row"
            raise InputError(cause, self.where(int(empty.argmax())))

    def spellings(self, column: int) -> tuple[pl.Series, Ints]:
        """A column's cells, each once if that saves work; and each row's place among them."""
        if len(self.texts) > len(self.lines):
            return self.column(column), np.arange(len(self.lines), dtype=np.int32)
        codes, place = self.distinct([column]), np.zeros(len(self.texts), np.int32)
        place[codes] = np.arange(len(codes))
        return self.texts.gather(codes), place[self.codes[:, column]]

    def numbers(self, column: int, may_be_empty: bool = False) -> Floats:
        """A column of finite numbers, with decimal points or decimal commas. A gap is 0."""
        self.require_filled(column, not may_be_empty)
        text, place = self.spellings(column)
        text = text.str.replace("\N{MINUS SIGN}", "-", literal=True)
        text = text.replace(["", "NA", "NaN", "nan"] if may_be_empty else [""], "0")
        commas, grouped = text.str.contains(",", literal=True), text.str.contains(_GROUPED)
        # 1,250 is plain only beside a number such as 2,5, and 1.250 only beside none.
        unclear = (grouped & (commas != (commas & ~grouped).any())).to_numpy()
        values = text.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
        if (bad := unclear | ~np.isfinite(values)).any():
            cell = int(place[row := int(bad[place].argmax())])
            cause = "could have decimals or thousands" if unclear[cell] else "is not a plain number"
            found = f"{quoted(text[cell])} in column {self.title(column)} {cause}"
            raise InputError(f"{found}; write it as 1250 or 1.25, or remove it", self.where(row))
        if 0 < grouped.sum() < len(text) and text.filter(~grouped).str.contains(_WHOLE).all():
            cell = int(place[row := int(grouped.to_numpy()[place].argmax())])
            found = f"{quoted(text[cell])}, among whole numbers, is read as {values[cell]:g}"
            note(f"{found}; if the point marks thousands, remove it", self.where(row))
        return values[place]

    def keep(self, rows: Flags | slice) -> "Table":
        """The table with only some of its rows."""
        return replace(
            self, codes=self.codes[rows], lines=self.lines[rows], widths=self.widths[rows]
        )

    def leave_out(self, rows: Flags, reason: str) -> "Table":
        """The table without some rows, which a note counts."""
        if not rows.any():
            return self
        where, later = self.where(int(rows.argmax())), ", this the first" * int(rows.sum() > 1)
        note(f"left out {count(int(rows.sum()), 'row')} {reason}{later}", where)
        return self.keep(~rows)

    def with_first_row_as_header(self) -> "Table":
        """The same table, its first row taken as the names of the columns."""
        rest = self.keep(slice(1, None))
        header = self.first_row
        if self.widths[0] == self.width - 1 and rest.numbers_its_rows():  # as R writes it
            header = ["", *header[:-1]]
        return replace(rest, header=header, header_line=int(self.lines[0]))

    def numbers_its_rows(self) -> bool:
        """Whether the first column holds distinct numbers, as the row names of R and pandas do."""
        first = self.column(0)
        return first.str.contains(_ROW_NAME).all() and first.is_unique().all()

    def respelled(self, texts: pl.Series) -> "Table":
        """The table with other texts for its codes; those that are now equal share one code."""
        if texts.equals(self.texts):
            return self
        numbered = texts.to_frame("text").with_row_index()
        first = numbered.select(pl.col("index").min().over("text")).to_series().to_numpy()
        kept = first == np.arange(len(first))
        code = (np.cumsum(kept, dtype=np.int32) - 1)[first]
        return replace(self, texts=texts.filter(kept), codes=code[self.codes])


def read_sheet(source: FilePath | Sheet, is_header: IsHeader) -> Sheet:
    """A file's table. Of several sheets, the first with a header, or else the largest."""
    sheets = [source] if isinstance(source, Sheet) else read_sheets(source)
    if len(sheets) == 1:
        return sheets[0]
    titled = (sheet for sheet in sheets if has_header(sheet, is_header))
    chosen = next(titled, None) or max(sheets, key=lambda sheet: len(sheet.data))
    others = some(sheet.name for sheet in sheets if sheet is not chosen)
    how = "to use another sheet, save it as a file of its own"
    note(f"read sheet {quoted(chosen.name)}, and not {others}; {how}", Location(chosen.file))
    return chosen


def has_header(sheet: Sheet, is_header: IsHeader) -> bool:
    """Whether `read_table` would find a header, at the cost of the first lines."""
    dialect = dialect_of(sheet._replace(titled=sheet.titled and None), is_header)
    return dialect.has_header or dialect.commented is not None


def read_table(source: FilePath | Sheet, is_header: IsHeader, row_names: bool = False) -> Table:
    """Read a table. The header is the first early row that `is_header`; it may be absent.

    R writes no title over its row names. They are numbers, or with `row_names` any distinct text.
    """
    sheet = read_sheet(source, is_header)
    sheet = sheet._replace(data=with_doubled_quotes(sheet.data))
    dialect = dialect_of(sheet, is_header)
    data = sheet.data if dialect.has_header else _without_comments(sheet, dialect.start)
    cells = split_cells(data, dialect.separator, dialect.start, sheet.file)
    if cells.open_quote:
        cause = "a quote opens here and never closes; close or remove it"
        raise InputError(cause, Location(sheet.file, cells.open_quote))
    if not len(cells.lines):
        raise InputError("the file is empty; it needs at least one row", Location(sheet.file, 1))
    table = _tabulate(sheet, cells, dialect.has_header)
    if dialect.has_header:
        table = _under_header(table, cells.filled, row_names)
        _note_rows_above(sheet, dialect, table.width)
    elif dialect.commented is not None:
        table.header = (dialect.commented + [""] * table.width)[: table.width]
        table.header_line, table.header_unsure = int(table.lines[0]) - 1, False
    ROWS.require(len(table.lines), Location(sheet.file))
    quotes_text = sheet.rows is None and data.startswith(b'"', dialect.start)
    table.bare_na = quotes_text and "NA" in table.texts and b'"NA"' not in data
    return table


def list_table(file: str, lines: Sequence[tuple[int, str]]) -> Table:
    """One column, from lines that are not to be split; each is given with its number."""
    ROWS.require(len(lines), Location(file))
    cells = numbered(
        (number, [text[1:-1].replace('""', '"') if text[0] == text[1:][-1:] == '"' else text])
        for number, text in lines
    )
    table = Table(file, cells.texts, cells.codes[:, None], cells.lines, cells.widths)
    return table.respelled(unguarded(table.texts))


def _without_comments(sheet: Sheet, start: int) -> bytes:
    """NumPy writes comments below its rows too, and joined files have some in between."""
    first = b"#" in sheet.data and sheet.rows is None and _COMMENT.search(sheet.data, start)
    if not first:
        return sheet.data
    rest, lines = _COMMENT.subn(b"\n", sheet.data[start:])
    where = Location(sheet.file, sheet.data.count(b"\n", 0, first.end()) + 1)
    note(f"left out {count(lines, 'line')} starting with #, as comments", where)
    return sheet.data[:start] + rest


def _note_rows_above(sheet: Sheet, dialect: Dialect, width: int) -> None:
    """Titles are passed over, but several rows as wide as the table may be part of it."""
    above = split_cells(sheet.data[: dialect.start], dialect.separator)
    lines = sheet.in_file(above.lines[above.filled == width])
    if len(lines) > 1 and width > 2:
        cause = f"left out {len(lines)} rows above the header; if they are data, move it up"
        note(cause, Location(sheet.file, int(lines[0])))


def _tabulate(sheet: Sheet, cells: Cells, has_header: bool) -> Table:
    filled, lines = cells.filled, sheet.in_file(cells.lines)
    sample, most = filled[has_header:200].tolist() or [int(filled[0])], int(filled.max())
    width = Counter(sample).most_common(1)[0][0]
    if sheet.rows is not None:  # here no separator can have split a name
        width = most
    elif has_header and width != filled[0] + 1:
        width = min(int(cells.widths[0]), most)
    if most > width:
        row = int((filled > width).argmax())
        raise _too_wide(int(filled[row]), width, Location(sheet.file, int(lines[row])))
    if len(cells.codes) == len(filled) * width:
        codes = cells.codes.reshape(-1, width)
    else:
        require_cells(len(filled) * width, Location(sheet.file))
        codes = np.zeros((len(filled), width), np.int32)
        codes[np.arange(width) < filled[:, None]] = cells.codes
    table = Table(
        sheet.file, cells.texts, codes, lines, cells.widths, header_unsure=sheet.titled is not False
    )
    return table.respelled(unguarded(table.texts))


def _too_wide(found: int, expected: int, where: Location) -> InputError:
    cause = f"the row has {found} cells where {expected} are expected"
    return InputError(f"{cause}; put a name that holds the separator in double quotes", where)


def _under_header(table: Table, filled: Ints, named: bool) -> Table:
    rest = table.with_first_row_as_header()
    if table.width > table.widths[0]:
        named = named and bool((rest.widths == table.width).all())
        if not (rest.column(0).is_unique().all() if named else rest.numbers_its_rows()):
            row = int((filled > filled[0]).argmax())
            raise _too_wide(int(filled[row]), int(filled[0]), table.where(row))
        rest.header = ["", *table.first_row[:-1]]
    # Files that were joined bring copies of the header, unless items are named like the columns.
    titles = table.codes[0]
    copies = rest.codes[:, titles.argmax()] == titles.max()
    copies[copies] = (rest.codes[copies] == titles).all(axis=1)
    if not copies.any() or copies.all() or "".join(table.first_row).isdigit():
        return rest
    if np.isin(rest.codes[~copies], titles[titles > 0]).any():
        return rest
    return rest.leave_out(copies, "that only repeated the header")


def write_table(path: FilePath, header: Sequence[str], columns: Sequence[pl.Series]) -> None:
    """Write text columns as CSV, or with tabs if the name ends in .tsv.

    A cell that a spreadsheet would run as a formula gets an apostrophe, which `read_table` removes.
    """
    separator = "\t" if name_of(path).lower().endswith(".tsv") else ","
    frame = with_titles(header, columns).select(in_quotes(pl.all(), separator))
    with writing(path) as stream:
        for part in frame.iter_slices(10**6):
            text = part.write_csv(include_header=False, separator=separator, quote_style="never")
            if "\0" in text:
                raise InputError("a name holds a NUL character, which no table can; remove it")
            stream.write(text.encode())
