"""Reads a sheet from its header to its last row, and records how for the preview."""

import re
from collections.abc import Iterable
from pathlib import Path

from django.utils.translation import gettext as _

from agentic_site.import_export.choices import Column, Doubt, Meaning
from agentic_site.import_export.drafts import Reading
from agentic_site.import_export.readers.files import at
from agentic_site.import_export.readers.sheets import cells, columns
from agentic_site.import_export.readers.sheets.cells import Rows, row_of
from agentic_site.import_export.readers.sheets.merged_cells import Span, fill_down, spans_in
from agentic_site.import_export.readers.sheets.rows import RowReader
from tasks.lib.errors import Invalid

# One name for every sheet, so that a list is known again whichever way it is saved.
TRACKER = "CSV"
MAX_COLUMNS = 2000
TOTAL = re.compile(
    r"(?i)((grand |sub-? ?)?totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal|suma|razem|итого"
    r"|合計|合计|总计|합계|tổng( cộng)?)"
    r"( (tasks|items|hours|days|points|cost|estimate|effort))?( ?[:(=]? ?\d[\d.,]*( ?\w+)?\)?|:)?"
)
AMOUNT = re.compile(r"\W{0,2}\d[\d.,: ]*(%|\W|[^\W\d]{1,6})?")


def read_csv(reading: Reading, text: str, name: str) -> None:
    def rank(delimiter: str) -> tuple[int, ...]:
        return columns.find_header(cells.first_rows(text, delimiter, 200)).rank

    _read(reading, cells.csv_rows(text, max(cells.DELIMITERS, key=rank), name), name)


def read_workbook(reading: Reading, path: Path) -> None:
    if not (sheets := cells.workbook_rows(path)):
        return
    with_header = (title for title, rows in sheets.items() if columns.find_header(rows).is_sure)
    title = reading.choices.get("sheet") or next(with_header, next(iter(sheets)))
    if title not in sheets:
        cause = _("%(name)s has no sheet “%(sheet)s”, only %(sheets)s.")
        raise Invalid(cause % {"name": path.name, "sheet": title, "sheets": ", ".join(sheets)})
    reading.layout.update({"sheets": list(sheets), "sheet": title})
    if others := [each for each in sheets if each != title]:
        cause = _("Read the sheet “%(sheet)s”, and not %(others)s; import each on its own, as with --sheet.")
        reading.note(path.name, cause % {"sheet": title, "others": ", ".join(others)})
    _read(reading, sheets[title], path.name, spans_in(path, title))


def _read(reading: Reading, rows: Rows, name: str, merged: Iterable[Span] = ()) -> None:
    reading.tracker = TRACKER
    if not any(rows):
        return
    start, header, meanings = _settle_columns(reading, rows, name)
    fill_down(rows, merged, start, meanings.index(Meaning.TITLE))
    reader, last = RowReader(reading, header, meanings), max(place for place, row in enumerate(rows, 1) if row)
    for number, row in enumerate(rows[start:], start + 1):
        if not row or (start and row == rows[start - 1]):
            continue
        if _is_total(row, number == last):
            reading.note(row_of(name, number), _("Left out a row of totals."))
            continue
        with reading.one_record(where := row_of(name, number)):
            reader.read(row, where)
    reader.links.resolve()


def _settle_columns(reading: Reading, rows: Rows, name: str) -> tuple[int, list[str], list[Meaning]]:
    """Return the header's number, its names and their meanings. Ask if the header or the title is in doubt."""
    found, chosen = columns.find_header(rows), reading.choices.get("columns", {})
    if (start := reading.choices.get("header", found.number)) > len(rows):
        raise Invalid(_("%(name)s has no row %(number)s.") % {"name": name, "number": start})
    header, body = rows[start - 1] if start else [], rows[start:]
    # Under a CSV file's header, a longer row is rather one with a stray separator.
    if not start or "sheet" in reading.layout:
        header = header + [""] * (max(map(len, body), default=0) - len(header))
    if len(header) > MAX_COLUMNS:
        raise Invalid(_("%(name)s has more than 2,000 columns.") % {"name": name})
    meanings = columns.meanings_of(header)
    columns.settle_commas(header, meanings, body)
    with at(name):
        columns.apply_choices(header, meanings, chosen)
    reading.layout.update(
        {
            "tool": columns.tool_of(header),
            "header": start,
            "rows": [" · ".join(filter(None, row))[:80] for row in rows[: columns.ROWS_ABOVE_HEADER]],
            "columns": _described(header, meanings, body, start, name),
        }
    )
    if Meaning.TITLE not in meanings:
        question = _(
            "%(name)s has no header row with a column named Title, Summary, Task or Name; say which column has the"
            " titles, as with --column 1=title --header 1, or --header 0 if no row names the columns."
        )
        raise Doubt("header", question % {"name": name})
    # Naming a column says that the row has names.
    if not found.is_sure and "header" not in reading.choices and all(map(str.isdecimal, chosen)):
        question = _(
            "It is not clear whether row %(number)s of %(name)s names the columns; say which row does, as with"
            " --header %(number)s, or --header 0 for none."
        )
        raise Doubt("header", question % {"name": name, "number": start})
    return start, header, meanings


def _described(header: list[str], meanings: list[Meaning], body: Rows, start: int, name: str) -> list[Column]:
    """Describe each column that holds anything, by its first cell."""
    firsts: dict[int, tuple[int, str]] = {}
    kind = meanings.index(Meaning.SKIP) if columns.tool_of(header) == "Todoist" and Meaning.SKIP in meanings else None
    for number, row in enumerate(body, start + 1):
        if kind is None or row[kind : kind + 1] == ["task"]:
            for place, cell in enumerate(row[: len(header)]):
                if cell and place not in firsts:
                    firsts[place] = number, cell
    return [
        Column(
            number=place + 1,
            name=header[place][:100],
            meaning=meanings[place].value,
            written=" ".join(cell[:100].split()),
            where=row_of(name, number),
            read="",
        )
        for place, (number, cell) in sorted(firsts.items())
    ]


def _is_total(row: list[str], is_last: bool) -> bool:
    """Tell whether a row has only a word such as “Total” and amounts."""
    if not any(map(TOTAL.fullmatch, row[:20])):
        return False
    words = [cell for cell in row if cell and not AMOUNT.fullmatch(cell)]
    return len(words) == 1 and (is_last or sum(map(bool, row)) > 1)
