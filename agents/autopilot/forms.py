from django import forms

from tasks.forms import Changes, Text


class AutopilotForm(Changes):
    workflow = Text()
    max = forms.IntegerField()
    budget = forms.DecimalField(required=False)
    harness_id = Text()
    permissions = Text()
