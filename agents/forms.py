import shlex

from django import forms
from django.utils.translation import gettext as _

from tasks.forms import Changes, Text


class RunForm(Changes):
    prompt = Text()
    harness_id = Text()
    permissions = Text()
    worktree_id = forms.IntegerField(required=False)
    new_session = forms.BooleanField(required=False)


class PositionForm(Changes):
    run = forms.IntegerField()
    seq = forms.IntegerField()


class WorktreeForm(Changes):
    repository_id = forms.IntegerField(required=False)
    branch = Text()
    base = Text()


class HarnessForm(Changes):
    name = Text()
    command_line = Text()
    env = Text()
    permissions = Text()
    model = Text()

    def clean_command_line(self) -> list[str]:
        try:
            return shlex.split(self.cleaned_data["command_line"]) or [""]
        except ValueError:
            raise forms.ValidationError(_("A quotation mark is not closed.")) from None

    def clean_env(self) -> dict[str, str]:
        pairs = [line.partition("=") for line in self.cleaned_data["env"].splitlines() if line.strip()]
        if not all(equals for _name, equals, _value in pairs):
            raise forms.ValidationError(_("Write one NAME=value on each line."))
        return {name.strip(): value for name, _equals, value in pairs}

    def clean(self) -> None:
        if words := self.cleaned_data.pop("command_line", None):
            self.cleaned_data |= {"command": words[0], "args": words[1:]}
