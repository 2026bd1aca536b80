from django import forms
from django.utils.translation import gettext as _


class FindingForm(forms.Form):
    # Its step, its title and its occurrence.
    finding = forms.JSONField()

    def clean_finding(self) -> tuple[str, str, int | None]:
        match self.cleaned_data["finding"]:
            case [str(step), str(title)]:
                return step, title, None
            case [str(step), str(title), int(occurrence)]:
                return step, title, occurrence
        raise forms.ValidationError(_("Give a step and a title."))
