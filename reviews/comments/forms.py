from django import forms

from tasks.forms import Changes, Text


class Verbatim(Text):
    """A file's text, whose first and last spaces count."""

    def __init__(self) -> None:
        super().__init__()
        self.strip = False


class LineCommentForm(Changes):
    path = Text()
    blob = Text()
    line = forms.IntegerField()
    is_removed_line = forms.BooleanField(required=False)
    text = Text()


class TextForm(Changes):
    text = Text()


class FileForm(Changes):
    text = Verbatim()
    version = Text()
