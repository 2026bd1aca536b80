from django import forms

from tasks.forms import Changes, Text


class ItemForm(Changes):
    title = Text()
    content = Text()
    expected = Text()


class PasteForm(Changes):
    text = Text()
    note = Text()


class DocsForm(Changes):
    library = Text()
    query = Text()


class IssueForm(Changes):
    repository = Text()
    title = Text()
    body = Text()
    another = forms.BooleanField(required=False)


class PokeForm(Changes):
    login = Text()
    message = Text()
    slack_id = Text()
