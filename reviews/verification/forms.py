from django import forms

from tasks.forms import Changes, Patterns, Text


class CheckOptionsForm(forms.Form):
    command = Text()
    paths = Patterns()
    retries = forms.IntegerField(required=False)


class RulesForm(Changes):
    checks = Text()
    method = Text()
