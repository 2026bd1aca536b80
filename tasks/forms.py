"""Forms that read typed values out of a POST. The rules are in the services, which the API shares."""

from collections.abc import Collection, Sequence

from django import forms
from django.db import models
from django.http import QueryDict
from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid, find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.responses import cleaned
from tasks.models import Priority, Task
from tasks.models.task import EDITABLE_FIELDS
from tasks.parsing.steps import parse_steps


class Text(forms.CharField):
    def __init__(self) -> None:
        super().__init__(required=False)

    def to_python(self, value: str | None) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")  # Browsers send CRLF.


class Lines(forms.Field):
    def __init__(self) -> None:
        super().__init__(required=False)

    def to_python(self, value: str | None) -> list[str]:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]


class Patterns(Lines):
    """A list of path patterns, typed with commas between them."""

    def to_python(self, value: str | None) -> list[str]:
        return [each.strip() for each in (value or "").split(",") if each.strip()]


class Steps(forms.Field):
    def __init__(self) -> None:
        super().__init__(required=False)

    def to_python(self, value: str | None) -> list[JsonObject]:
        return parse_steps(value or "")


class Ids(forms.TypedMultipleChoiceField):
    def __init__(self) -> None:
        super().__init__(coerce=int, required=False)

    def to_python(self, value: Sequence[str] | None) -> list[str]:
        return [each for each in super().to_python(value) or [] if each]

    def valid_value(self, value: str) -> bool:
        return True


class Changes(forms.Form):
    """A form of which a page may send only some fields."""

    def given(self) -> JsonObject:
        """Return only the fields that were sent, so that a page can edit one at a time."""
        return {name: value for name, value in cleaned(self).items() if name in self.data}


def form_fields(model: type[models.Model], names: Collection[str]) -> dict[str, forms.Field]:
    """Return form fields for a model's columns. Unlike a ModelForm's, they read only types, and check no rules."""
    fields: dict[str, forms.Field] = {}
    for column in [each for each in model._meta.concrete_fields if each.name in names]:
        if column.is_relation:
            fields[column.attname] = forms.IntegerField(required=False)
        elif isinstance(column, models.CharField | models.TextField | models.DateTimeField):
            fields[column.name] = Text()  # The services read choices and dates as people type them.
        elif not isinstance(column, models.JSONField) and (field := column.formfield(required=False)):
            fields[column.name] = field
    return fields


class TaskForm(Changes):
    status = Text()
    next_steps = Steps()
    tags = Lines()
    add_tags = Lines()
    remove_tags = Lines()
    repository_ids = Ids()
    force = forms.BooleanField(required=False)

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        self.fields = form_fields(Task, EDITABLE_FIELDS) | self.fields

    def given(self) -> JsonObject:
        seen = {
            name: self.data[f"expected_{name}"]
            for name in ("description", "summary")
            if f"expected_{name}" in self.data
        }
        return super().given() | ({"expected": seen} if seen else {})


class NewTaskForm(TaskForm):
    line = Text()
    criteria = Lines()

    def given(self) -> JsonObject:
        fields = super().given()
        if fields.get("priority") == Priority.MEDIUM:  # The default was not picked, so the line may name another.
            del fields["priority"]
        return {"checks": [{"text": text} for text in fields.pop("criteria", [])], **fields}


class SelectionForm(Changes):
    ids = Ids()
    dependents = Text()


class PickedTaskForm(Changes):
    """The task picker's form. An id that was typed wins over the list below it."""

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
