import shlex
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from agents.models import Attachment
from agents.runs.attachments import MAX_BYTES, MAX_FILES
from tasks.forms import Changes, Ids, Text


class RunForm(Changes):
    prompt = Text()
    harness_id = Text()
    permissions = Text()
    model = Text()
    mode = Text()
    view = Text()
    cwd = Text()
    worktree_id = forms.IntegerField(required=False)
    # An id, “new”, or blank for the latest.
    session = forms.RegexField(r"^(new|\d{1,18})$", required=False)
    steer = forms.BooleanField(required=False)

    def clean(self) -> None:
        session = self.cleaned_data.get("session", "")
        self.cleaned_data |= {"new_session": session == "new", "session": int(session) if session.isdecimal() else None}
        # One byte past the limit is enough to be refused.
        uploads = self.files.getlist("attachments")[: MAX_FILES + 1]
        self.cleaned_data["attachments"] = [
            Attachment(name=each.name or "", content=each.read(MAX_BYTES + 1)) for each in uploads
        ]


class SessionForm(Changes):
    session_id = Text()
    harness_id = Text()
    cwd = Text()
    label = Text()


class RecipeForm(Changes):
    copy_files = Text()
    setup = Text()
    teardown = Text()
    dev_server = Text()
    sandbox = Text()
    allowances = Text()


class BudgetForm(Changes):
    budget = forms.DecimalField(required=False)


class PositionForm(Changes):
    run = forms.IntegerField()
    seq = forms.IntegerField()


class WorktreeForm(Changes):
    repository_id = forms.IntegerField(required=False)
    branch = Text()
    base = Text()


class HarnessForm(Changes):
    name = Text()
    command_line = Text()
    env = Text()
    sandbox = Text()
    state_paths = Text()
    permissions = Text()
    model = Text()
    default_model_source = Text()
    resume_command = Text()

    def clean_command_line(self) -> list[str]:
        try:
            return shlex.split(self.cleaned_data["command_line"]) or [""]
        except ValueError:
            raise forms.ValidationError(_("A quotation mark is not closed.")) from None

    def clean_env(self) -> dict[str, str]:
        pairs = [line.partition("=") for line in self.cleaned_data["env"].splitlines() if line.strip()]
        if not all(equals for _name, equals, _value in pairs):
            raise forms.ValidationError(_("Write one NAME=value on each line."))
        return {name.strip(): value for name, _equals, value in pairs}

    def clean(self) -> None:
        if words := self.cleaned_data.pop("command_line", None):
            self.cleaned_data |= {"command": words[0], "args": words[1:]}


class PromptForm(Changes):
    kind = Text()
    label = Text()
    template = Text()


class ResearchForm(Changes):
    topic = Text()
    harness_id = Text()
    item_ids = Ids()
    limit = forms.IntegerField()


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


class AutopilotForm(Changes):
    workflow = Text()
    max = forms.IntegerField()
    budget = forms.DecimalField(required=False)
    harness_id = Text()
    permissions = Text()


class PlanForm(Changes):
    goal = Text()
    mode = Text()
    repository_id = forms.IntegerField(required=False)
    harness_id = Text()
    item_ids = Ids()


class ExtensionForm(Changes):
    origin = Text()
    repository_id = forms.IntegerField(required=False)


class PlaceForm(Changes):
    task_id = forms.IntegerField(required=False)
    worktree_id = forms.IntegerField(required=False)
    cwd = Text()


class LaunchForm(Changes):
    prompt = Text()
    template_id = forms.IntegerField(required=False)


class TemplateForm(Changes):
    provider = Text()
    intent = Text()
    name = Text()
    command = Text()
    is_enabled = forms.BooleanField(required=False)
    is_default = forms.BooleanField(required=False)


class OrderForm(Changes):
    order = Ids()


class ScheduleForm(Changes):
    """The page's `action` says which of its fields count."""

    name = Text()
    schedule = Text()
    timezone = Text()
    enabled = forms.BooleanField(required=False)
    command = Text()
    cwd = Text()
    prompt = Text()
    workflow = Text()
    task_id = forms.IntegerField(required=False)
    repository_id = forms.IntegerField(required=False)
    harness_id = Text()
    permissions = Text()
    time_limit = forms.IntegerField(required=False)

    def given(self) -> dict[str, Any]:
        unused: dict[str, dict[str, Any]] = {
            "command": {"prompt": "", "workflow": "", "task_id": None, "harness_id": None, "permissions": ""},
            "prompt": {"command": "", "workflow": ""},
            "workflow": {"command": "", "cwd": ""},
        }
        fields = super().given()
        fields |= {"harness_id": None} if fields.get("harness_id") == "" else {}
        return fields | unused.get(self.data.get("action", ""), {})
