"""Turns a CSV file or a workbook into rows of texts."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable
from datetime import datetime, time
from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import text_of
from tasks.lib.errors import Invalid

Rows = list[list[str]]
DELIMITERS = ",;\t|"
# The apostrophe that keeps a spreadsheet from taking a text for a formula.
FORMULA = r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]"
GUARD = re.compile(f"^'(?={FORMULA})")
# As many as Excel has.
MAX_ROWS = 2**20


def row_of(name: str, number: int) -> str:
    return _("%(name)s, row %(number)s") % {"name": name, "number": number}


def first_rows(text: str, delimiter: str, count: int) -> Rows:
    csv.field_size_limit(len(text) + 131_072)
    rows = csv.reader(io.StringIO(text[:200_000]), delimiter=delimiter, skipinitialspace=True)
    return [_tidy(row) for row in islice(rows, count)]


def csv_rows(text: str, delimiter: str, name: str) -> Rows:
    rows: Rows = []
    try:
        rows.extend(map(_tidy, csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)))
    except csv.Error:
        lines = [line.split("\t") for line in text.strip("\n").split("\n")]
        if delimiter == "\t" and len(set(map(len, lines))) == 1:  # Tab-separated text need not quote anything.
            return [_tidy(line) for line in lines]
        cause = _("%(where)s: A quotation mark is not closed, or not doubled.")
        raise Invalid(cause % {"where": row_of(name, len(rows) + 1)}) from None
    return rows


def workbook_rows(path: Path) -> dict[str, Rows]:
    """Return the rows of each visible sheet that has any. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook  # noqa: PLC0415 - it is large, and few imports need it

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheets = {}
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs write wrong ones.
                    rows = islice(sheet.iter_rows(), MAX_ROWS)
                    sheets[sheet.title] = [
                        _trimmed(_text(each.value, each.number_format) for each in row) for row in rows
                    ]
    except (zipfile.BadZipFile, OSError, LookupError, ValueError, TypeError, SyntaxError, EOFError):
        cause = _("%(name)s is no Excel workbook, or is damaged or has a password; save it again as .xlsx or CSV.")
        raise Invalid(cause % {"name": path.name}) from None
    return {title: rows for title, rows in sheets.items() if any(rows)}


def _text(value: object, number_format: str | None) -> str:
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    if isinstance(value, int | float) and "%" in (number_format or ""):
        return f"{value * 100:g}%"
    return text_of(value).replace("_x000D_", "")


def _trimmed(row: Iterable[str]) -> list[str]:
    """Drop the blank cells at a row's end, of which formatting alone may make thousands."""
    cells = _tidy(row)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _tidy(row: Iterable[str]) -> list[str]:
    cells = [GUARD.sub("", cell.strip()) for cell in row]
    return cells if any(cells) else []
