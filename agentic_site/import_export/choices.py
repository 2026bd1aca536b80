"""What a person can say about how a source is read, and the error that asks them."""

from typing import TypedDict

from django.db import models
from django.utils.translation import gettext_lazy as _

from tasks.lib.errors import Invalid
from tasks.lib.translatable import StrOrPromise

NEAREST = "nearest"
ENCODINGS: dict[str, StrOrPromise] = {
    "cp1252": _("Western European (Windows)"),
    "cp1250": _("Central European (Windows)"),
    "cp1251": _("Cyrillic (Windows)"),
    "cp1258": _("Vietnamese (Windows)"),
    "cp932": _("Japanese (Shift JIS)"),
    "gb18030": _("Simplified Chinese (GBK)"),
    "cp950": _("Traditional Chinese (Big5)"),
    "cp949": _("Korean (Windows)"),
    "mac_roman": _("Western European (Mac)"),
    "utf_16": "UTF-16",
}


class Meaning(models.TextChoices):
    """What a sheet's column can be read as."""

    TITLE = "title", _("Title")
    KEY = "id", _("Id")
    DESCRIPTION = "description", _("Description")
    STATUS = "status", _("Status")
    DONE = "done", _("Done, as a yes or a date")
    CANCELLED = "cancelled", _("Cancelled, as a yes or a date")
    HELD = "held", _("On hold, as a yes")
    UNBLOCKED = "unblocked_status", _("Status once it is not blocked")
    SECTION = "section", _("Section")
    PRIORITY = "priority", _("Priority")
    DEADLINE = "deadline", _("Deadline")
    CREATED = "created", _("Created")
    UPDATED = "updated", _("Updated")
    STARTED = "started", _("Started")
    TAGS = "tags", _("Tags")
    PEOPLE = "people", _("People, between commas")
    PERSON = "person", _("Person, commas and all")
    REQUESTERS = "requesters", _("Requesters, between commas")
    REQUESTER = "requester", _("Requester, commas and all")
    PARENT = "parent", _("Parent")
    SUBTASKS = "subtasks", _("Subtasks")
    INDENT = "indent", _("Level of indent")
    WAITS_ON = "waits_on", _("Waits on")
    BLOCKS = "blocks", _("Blocks")
    CHECKS = "checks", _("Checks")
    COMMENTS = "comments", _("Comments")
    JSON = "json", _("Metadata, as JSON")
    METADATA = "metadata", _("Metadata")
    SKIP = "skip", _("Leave it out")


class Choices(TypedDict, total=False):
    """A person's answers. Whatever is missing is worked out from the source."""

    # The year of dates that have none: four digits, or “nearest”.
    year: str
    encoding: str
    sheet: str
    # The row with the columns' names, counted from 1. A sheet that has none is 0.
    header: int
    # A `Meaning`, by the column's name or number.
    columns: dict[str, str]


class Column(TypedDict):
    number: int
    name: str
    meaning: str
    # The first cell that has something, its row, and what it became.
    written: str
    where: str
    read: str


class Layout(TypedDict, total=False):
    """How a source was read, for the preview."""

    # Only for a file that is not UTF-8.
    encoding: str
    # The tracker whose columns a sheet has.
    tool: str
    sheets: list[str]
    sheet: str
    header: int
    # The start of each of the first rows.
    rows: list[str]
    columns: list[Column]
    # Whether it has dates like 01/02/2027, and dates with no year.
    has_numeric_dates: bool
    has_yearless_dates: bool
    dates: str
    # What the import stopped to ask: `dates`, `year`, `encoding` or `header`.
    question: str


class Fatal(Invalid):
    """An error that stops the whole import, where any other leaves out one record."""


class Doubt(Fatal):
    """An error for a source that reads in two ways. One of the `Choices` settles it."""

    def __init__(self, question: str, message: str) -> None:
        super().__init__(message)
        self.question = question
