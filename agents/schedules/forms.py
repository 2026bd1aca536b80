from typing import Any

from django import forms

from tasks.forms import Changes, Text


class ScheduleForm(Changes):
    """The page's `action` says which of its fields count."""

    name = Text()
    schedule = Text()
    timezone = Text()
    enabled = forms.BooleanField(required=False)
    command = Text()
    cwd = Text()
    prompt = Text()
    workflow = Text()
    task_id = forms.IntegerField(required=False)
    repository_id = forms.IntegerField(required=False)
    harness_id = Text()
    permissions = Text()
    time_limit = forms.IntegerField(required=False)

    def given(self) -> dict[str, Any]:
        unused: dict[str, dict[str, Any]] = {
            "command": {"prompt": "", "workflow": "", "task_id": None, "harness_id": None, "permissions": ""},
            "prompt": {"command": "", "workflow": ""},
            "workflow": {"command": "", "cwd": ""},
        }
        fields = super().given()
        fields |= {"harness_id": None} if fields.get("harness_id") == "" else {}
        return fields | unused.get(self.data.get("action", ""), {})
