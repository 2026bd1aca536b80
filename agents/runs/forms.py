from django import forms

from agents.runs.attachments import MAX_BYTES, MAX_FILES
from agents.runs.models import Attachment
from tasks.forms import Changes, Text


class MessageForm(Changes):
    prompt = Text()
    harness_id = Text()
    permissions = Text()

    def clean(self) -> None:
        # One byte past the limit is enough to be refused.
        uploads = self.files.getlist("attachments")[: MAX_FILES + 1]
        self.cleaned_data["attachments"] = [
            Attachment(name=each.name or "", content=each.read(MAX_BYTES + 1)) for each in uploads
        ]


class StartForm(MessageForm):
    repository_id = forms.IntegerField(required=False)


class RunForm(MessageForm):
    model = Text()
    mode = Text()
    effort = Text()
    view = Text()
    cwd = Text()
    worktree_id = forms.IntegerField(required=False)
    # An id, “new”, or blank for the latest.
    session = forms.RegexField(r"^(new|\d{1,18})$", required=False)
    steer = forms.BooleanField(required=False)

    def clean(self) -> None:
        super().clean()
        session = self.cleaned_data.get("session", "")
        self.cleaned_data |= {"new_session": session == "new", "session": int(session) if session.isdecimal() else None}
        self.cleaned_data["mentions_in"] = self.cleaned_data.get("prompt", "")


class SessionForm(Changes):
    session_id = Text()
    harness_id = Text()
    cwd = Text()
    label = Text()


class BudgetForm(Changes):
    budget = forms.DecimalField(required=False)


class PositionForm(Changes):
    run = forms.IntegerField()
    seq = forms.IntegerField()
