from django import forms

from tasks.forms import Changes, Text


class RuleForm(Changes):
    command = Text()
    decision = Text()
    repository_id = forms.IntegerField(required=False)
