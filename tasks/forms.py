"""These only read types out of a POST. The rules are in the services, which the API shares."""

from typing import Any

from django import forms

from tasks.web.responses import cleaned


class Text(forms.CharField):
    def __init__(self) -> None:
        super().__init__(required=False)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")  # Browsers send CRLF.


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


class TaskForm(Changes):
    title = Text()
    description = Text()
    status = Text()
    priority = Text()
    summary = Text()
    group_id = forms.IntegerField(required=False)
    repository_ids = Ids()


class LinkForm(Changes):
    repository_id = forms.IntegerField()
    linked = forms.BooleanField(required=False)


class RepositoryForm(Changes):
    name = Text()
    path = Text()
    default_branch = Text()


class GroupForm(Changes):
    name = Text()
    description = Text()
    repository_ids = Ids()
