"""The preview's form, which shows how a source was read and takes corrections."""

from collections.abc import Iterable

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _

from agentic_site.import_export.choices import ENCODINGS, NEAREST, Column, Layout, Meaning
from agentic_site.import_export.models import Import
from tasks.lib.json_types import JsonObject
from tasks.lib.translatable import StrOrPromise

YEARS_BACK = 3


class ReadingForm(forms.Form):
    """Has a field for each thing that could be read otherwise. It cleans to what was changed."""

    def __init__(self, record: Import, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id=f"reading-{record.pk}-%s")
        self.record = record
        self.wants_preview = bool(data and "again" in data)
        self.layout: Layout = (
            record.layout if record.state in (Import.State.PREVIEWED, Import.State.FAILED) else Layout()
        )
        layout, unknown = self.layout, [("", _("Not said"))]
        if len(sheets := layout.get("sheets", [])) > 1:
            self._add("sheet", _("Sheet"), zip(sheets, sheets, strict=True), layout["sheet"])
        if "encoding" in layout:
            self._add("encoding", _("Encoding"), [*unknown, *ENCODINGS.items()], layout["encoding"])
        if "header" in layout:
            rows = [(str(number), f"{number}: {text}") for number, text in enumerate(layout["rows"], 1) if text]
            self._add("header", _("Header row"), [*rows, ("0", _("There is none"))], str(layout["header"]))
        if layout.get("has_numeric_dates"):
            self._add("dates", _("Dates like 01/02"), [*unknown, *Import.Dates.choices], layout["dates"])
        if layout.get("has_yearless_dates"):
            self._add("year", _("Dates with no year"), [*unknown, *self.years], record.choices.get("year", ""))
        for column in layout.get("columns", []):
            name = column["name"] or _("Column %(number)s") % {"number": column["number"]}
            self._add(str(column["number"]), name, Meaning.choices, column["meaning"])

    def _add(self, name: str, label: str, choices: Iterable[tuple[str, StrOrPromise]], initial: str) -> None:
        widget = forms.Select({"class": "input"})
        self.fields[name] = forms.ChoiceField(
            label=label, choices=list(choices), initial=initial, required=False, widget=widget
        )

    @property
    def years(self) -> list[tuple[str, str]]:
        now = timezone.localdate().year
        years = [(str(year), str(year)) for year in range(now - YEARS_BACK, now + 2)]
        return [(NEAREST, _("The nearest year")), *years]

    @property
    def question(self) -> str:
        """What the import asks, without the options that answer it on the command line."""
        doubt = self.record.error.rpartition("; ")[0] if self.layout.get("question") else ""
        return doubt and f"{doubt}."

    @property
    def settings(self) -> list[forms.BoundField]:
        return [field for field in self if not field.name.isdecimal()]

    @property
    def columns(self) -> list[tuple[Column, forms.BoundField]]:
        return [(column, self[str(column["number"])]) for column in self.layout.get("columns", [])]

    def clean(self) -> JsonObject:
        changes = {name: value for name in self.changed_data if (value := self.cleaned_data.get(name))}
        columns = {name: changes.pop(name) for name in list(changes) if name.isdecimal()}
        if "sheet" in changes:
            changes.pop("header", None)
        elif "header" in changes:
            changes["header"] = int(changes["header"])
        elif self.layout.get("question") == "header":  # Sending it unchanged says that the row is right.
            changes["header"] = self.layout["header"]
        if columns and "sheet" not in changes:
            changes["columns"] = columns
        return {"dates": changes.pop("dates", ""), "changes": changes, "dry_run": self.wants_preview}
