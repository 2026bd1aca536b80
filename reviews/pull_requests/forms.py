from django import forms

from tasks.forms import Changes, Text


class PullRequestForm(Changes):
    title = Text()
    body = Text()
    message = Text()
    project = Text()
    reviewers = Text()
    labels = Text()
    is_draft = forms.BooleanField(required=False)
    expected = Text()
    accept = Text()

    def clean_reviewers(self) -> list[str]:
        return [self.cleaned_data["reviewers"]]

    def clean_labels(self) -> list[str]:
        return [self.cleaned_data["labels"]]
