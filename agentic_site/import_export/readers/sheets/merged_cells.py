"""Gives the value of a workbook's merged cell to each row that it spans. The file has it only in the first."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agentic_site.import_export.readers.sheets.cells import Rows

MERGED = re.compile(rb"mergeCell ref=[\"']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})")


class Span(NamedTuple):
    """A merged cell. Its column counts from 0, and its rows from 1."""

    column: int
    first: int
    last: int


def spans_in(path: Path, title: str) -> list[Span]:
    """Read them from the sheet's XML. openpyxl lists them only in its slow mode, which makes an object of each cell."""
    from openpyxl.reader.excel import ExcelReader  # noqa: PLC0415 - it is large, and few imports need it
    from openpyxl.utils import column_index_from_string  # noqa: PLC0415

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        reader = ExcelReader(file, read_only=True)
        reader.read_manifest()
        reader.read_workbook()
        parts = (link.target for sheet, link in reader.parser.find_sheets() if sheet.name == title)
        found = MERGED.findall(reader.archive.read(next(parts)))
    return [Span(column_index_from_string(name.decode()) - 1, int(first), int(last)) for name, first, last in found]


def fill_down(rows: Rows, spans: Iterable[Span], header: int, title_column: int) -> None:
    """Fill in the rows below the header that have a title of their own."""
    ends: dict[int, int] = {}
    for column, first, last in sorted(spans):
        if not max(header, ends.get(column, 0)) < first <= len(rows):
            continue
        ends[column], value = last, "".join(rows[first - 1][column : column + 1])
        for row in rows[first:last] if value else []:
            if any(row[title_column : title_column + 1]):
                row += [""] * (column + 1 - len(row))
                row[column] = row[column] or value
