from django import forms

from tasks.forms import Changes, Text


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
