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
# A small file can span billions, since it need not store the blank ones.
MAX_CELLS = 30_000_000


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
        if unquoted := _unquoted_rows(text, delimiter):
            return unquoted
        cause = _("%(where)s: A quotation mark is not closed, or not doubled.")
        raise Invalid(cause % {"where": row_of(name, len(rows) + 1)}) from None
    # Two stray quotation marks would make one cell of the rows between them.
    is_joined = delimiter == "\t" and any("\t" in cell and "\n" in cell for row in rows for cell in row)
    return (is_joined and _unquoted_rows(text, delimiter)) or rows


def _unquoted_rows(text: str, delimiter: str) -> Rows:
    """Read tab-separated text that quotes nothing, as GitHub writes it. Then all its lines are equally wide."""
    lines = [line.split("\t") for line in text.strip("\n").split("\n")] if delimiter == "\t" else []
    return list(map(_tidy, lines)) if len(set(map(len, lines))) == 1 else []


def workbook_rows(path: Path) -> dict[str, Rows]:
    """Return the rows of each visible sheet that has any. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook  # noqa: PLC0415 - it is large, and few imports need it

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheets, count = dict[str, Rows](), 0
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs write wrong ones.
                    sheets[sheet.title] = []
                    for row in islice(sheet.iter_rows(), MAX_ROWS):
                        if (count := count + len(row)) > MAX_CELLS:
                            cause = _("%(name)s has over 30 million cells, counting blank ones; save it as CSV.")
                            raise Invalid(cause % {"name": path.name})
                        # Formatting alone may make thousands of blank cells at a row's end.
                        end = max((each.column for each in row if each.value is not None), default=0)
                        sheets[sheet.title].append(
                            _trimmed(_text(each.value, each.number_format) for each in row[:end])
                        )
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
    """Drop the blank cells at a row's end."""
    cells = _tidy(row)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _tidy(row: Iterable[str]) -> list[str]:
    cells = [GUARD.sub("", cell.strip()) for cell in row]
    return cells if any(cells) else []
