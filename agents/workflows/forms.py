from django import forms

from tasks.forms import Changes, Text


class EnrollForm(Changes):
    name = Text()
    harness_id = Text()
    permissions = Text()


class ResumeForm(Changes):
    to = Text()
    note = Text()
    reset_visits = forms.BooleanField(required=False)


class WorkflowForm(Changes):
    # Not stripped, so that a problem's line is the editor's.
    source = forms.CharField(required=False, strip=False)
    repository_id = forms.IntegerField(required=False)
    expected = Text()
