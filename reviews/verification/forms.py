from django import forms

from tasks.forms import Changes, Patterns, Text


class CheckOptionsForm(forms.Form):
    command = Text()
    paths = Patterns()
    retries = forms.IntegerField(required=False)


class RulesForm(Changes):
    checks = Text()
    method = Text()
    finish = Text()
    width = forms.IntegerField(required=False)
    ci_fixes = forms.IntegerField(required=False)
    auto_merge = forms.BooleanField(required=False)
