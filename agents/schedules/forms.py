from django import forms
from django.db import models
from django.http import QueryDict

from agents.schedules.models import EDITABLE_FIELDS
from tasks.forms import Changes, Text
from tasks.lib.json_types import JsonObject

# For each of the page's actions, the fields that it clears.
UNUSED: dict[str, dict[str, object]] = {
    "command": {"prompt": "", "workflow": "", "task_id": None, "harness_id": None, "permissions": ""},
    "prompt": {"command": "", "workflow": ""},
    "workflow": {"command": "", "cwd": ""},
}


class ScheduleForm(Changes):
    """Reads each editable field of a schedule from a POST. The service applies the rules."""

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        for name, field in EDITABLE_FIELDS.items():
            match getattr(field, "target_field", field):
                case models.BooleanField():
                    self.fields[name] = forms.BooleanField(required=False)
                case models.IntegerField():
                    self.fields[name] = forms.IntegerField(required=False)
                case _:
                    self.fields[name] = Text()

    def given(self) -> JsonObject:
        fields = super().given()
        fields |= {"harness_id": None} if fields.get("harness_id") == "" else {}
        return fields | UNUSED.get(self.data.get("action", ""), {})
