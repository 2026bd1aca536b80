from django import forms
from django.utils.translation import gettext as _

from tasks.forms import Changes, Patterns, Text


class Verbatim(Text):
    """A file's text, whose first and last spaces count."""

    def __init__(self) -> None:
        super().__init__()
        self.strip = False


class LineCommentForm(Changes):
    path = Text()
    blob = Text()
    line = forms.IntegerField()
    is_removed_line = forms.BooleanField(required=False)
    text = Text()


class TextForm(Changes):
    text = Text()


class FileForm(Changes):
    text = Verbatim()
    version = Text()


class LandingForm(Changes):
    message = Text()
    method = Text()
    expected = Text()
    accept = Text()


class CheckOptionsForm(forms.Form):
    command = Text()
    paths = Patterns()
    retries = forms.IntegerField(required=False)


class RulesForm(Changes):
    checks = Text()
    method = Text()


class ChangeForm(Changes):
    title = Text()
    change_class = Text()
    external_ref = Text()
    notes = Text()


class InterventionForm(Changes):
    kind = Text()
    note = Text()


class BaselineForm(Changes):
    percent = forms.FloatField(required=False, min_value=0, max_value=100)


class FindingForm(forms.Form):
    # Its step and its title.
    finding = forms.JSONField()

    def clean_finding(self) -> list[str]:
        match self.cleaned_data["finding"]:
            case [str(step), str(title)]:
                return [step, title]
        raise forms.ValidationError(_("Give a step and a title."))
