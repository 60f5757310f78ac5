"""Tables as other programs write them. Each writer takes a header and rows, and gives bytes."""

import csv
import io
import json

import numpy as np
import polars as pl
import xlsxwriter


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()


def workbook(hidden=(), **sheets):
    stream = io.BytesIO()
    options = {"strings_to_formulas": False, "default_date_format": "d/m/yy", "in_memory": True}
    with xlsxwriter.Workbook(stream, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name in hidden:
                sheet.hide()
    return stream.getvalue()


def as_xlsx(header, rows):
    return workbook(data=[header, *rows])


def parquet(frame):
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()


def as_parquet(header, rows):
    return parquet(pl.DataFrame(rows, header, orient="row"))


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def as_npy(header, rows):
    return npy(np.rec.fromrecords(list(map(tuple, rows)), names=header))


def as_json_lines(header, rows):
    return "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows).encode()


def as_json_arrays(header, rows):
    return "".join(json.dumps(row) + "\n" for row in [header, *rows]).encode()


def as_json_list(header, rows):
    return json.dumps([dict(zip(header, row, strict=True)) for row in rows], indent=1).encode()


WRITERS = as_csv, as_xlsx, as_parquet, as_npy, as_json_lines, as_json_arrays, as_json_list
