from django import forms
from django.utils.translation import gettext as _


class FindingForm(forms.Form):
    # Its step and its title.
    finding = forms.JSONField()

    def clean_finding(self) -> list[str]:
        match self.cleaned_data["finding"]:
            case [str(step), str(title)]:
                return [step, title]
        raise forms.ValidationError(_("Give a step and a title."))
