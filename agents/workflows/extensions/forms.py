from django import forms

from tasks.forms import Changes, Text


class ExtensionForm(Changes):
    origin = Text()
    repository_id = forms.IntegerField(required=False)
