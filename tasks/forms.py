"""These only read types out of a POST. The rules are in the services, which the API shares."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid, find
from tasks.lib.web.responses import cleaned
from tasks.models import Priority, Task


class Text(forms.CharField):
    def __init__(self) -> None:
        super().__init__(required=False)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")  # Browsers send CRLF.


class Patterns(forms.Field):
    """Paths with commas between them."""

    def __init__(self) -> None:
        super().__init__(required=False)

    def to_python(self, value: str | None) -> list[str]:
        return [each.strip() for each in (value or "").split(",") if each.strip()]


class Ids(forms.TypedMultipleChoiceField):
    def __init__(self) -> None:
        super().__init__(coerce=int, required=False)

    def to_python(self, value: Any) -> list[str]:
        return [each for each in super().to_python(value) or [] if each]

    def valid_value(self, value: Any) -> bool:
        return True


class Changes(forms.Form):
    def given(self) -> dict[str, Any]:
        """Only the fields that were sent, so that a page can edit one at a time."""
        return {name: value for name, value in cleaned(self).items() if name in self.data}


class Lines(Text):
    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in super().to_python(value).splitlines() if line.strip()]


class TaskForm(Changes):
    title = Text()
    description = Text()
    status = Text()
    priority = Text()
    deadline = Text()
    tags = Lines()
    add_tags = Lines()
    remove_tags = Lines()
    summary = Text()
    parent_id = forms.IntegerField(required=False)
    group_id = forms.IntegerField(required=False)
    repository_ids = Ids()
    force = forms.BooleanField(required=False)

    def given(self) -> dict[str, Any]:
        seen = {
            name: self.data[f"expected_{name}"]
            for name in ("description", "summary")
            if f"expected_{name}" in self.data
        }
        return super().given() | ({"expected": seen} if seen else {})


class NewTaskForm(TaskForm):
    line = Text()
    criteria = Lines()

    def given(self) -> dict[str, Any]:
        fields = super().given()
        if fields.get("priority") == Priority.MEDIUM:  # It was not picked, so the line may name another.
            del fields["priority"]
        return {"checks": [{"text": text} for text in fields.pop("criteria", [])], **fields}


class SelectionForm(Changes):
    ids = Ids()
    dependents = Text()


class PickedTaskForm(Changes):
    """A task picker: an id that was typed wins over the list below it."""

    q = Text()
    picked = forms.IntegerField(required=False)
    relation = Text()
    reason = Text()

    def task(self) -> Task:
        fields = cleaned(self)
        typed = fields["q"].removeprefix("#")
        if not typed.isdecimal() and not fields["picked"]:
            raise Invalid(_("Pick a task from the list, or type its number."))
        return find(Task, typed if typed.isdecimal() else fields["picked"])


class WireForm(Changes):
    after_id = forms.IntegerField()
    before_id = forms.IntegerField()


class CheckForm(Changes):
    text = Text()
    kind = Text()
    evidence = Text()
    command = Text()
    repository_id = forms.IntegerField(required=False)
    paths = Patterns()
    retries = forms.IntegerField(required=False)
    shown_command = Text()
    shown_text = Text()
    shown_kind = Text()
    shown_evidence = Text()


class CommentForm(Changes):
    text = Text()
    expected = Text()


class MetadataForm(Changes):
    key = Text()
    value = Text()


class PersonForm(Changes):
    name = Text()
    email = Text()
    handle = Text()
    aliases = Lines()
    notes = Text()


class LinkForm(Changes):
    repository_id = forms.IntegerField()
    linked = forms.BooleanField(required=False)


class RepositoryForm(Changes):
    name = Text()
    path = Text()
    default_branch = Text()
    review_scan = Text()


class GroupForm(Changes):
    name = Text()
    description = Text()
    repository_ids = Ids()
