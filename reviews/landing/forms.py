from django import forms

from tasks.forms import Changes, Text


class LandingForm(Changes):
    message = Text()
    method = Text()
    expected = Text()
    accept = Text()
    push = forms.BooleanField(required=False)
