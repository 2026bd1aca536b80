import shlex

from django import forms
from django.utils.translation import gettext as _

from tasks.forms import Changes, Text


class HarnessForm(Changes):
    name = Text()
    command_line = Text()
    env = Text()
    sandbox = Text()
    state_paths = Text()
    permissions = Text()
    model = Text()
    default_model_source = Text()
    resume_command = Text()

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
