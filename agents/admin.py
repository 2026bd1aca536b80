from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.commands import admin as of_commands  # noqa: F401
from agents.commands.launching import rerun
from agents.harnesses import services as harnesses
from agents.models import (
    Assignment,
    Attachment,
    Checkpoint,
    Entry,
    Harness,
    Host,
    Process,
    Recipe,
    Run,
    RunEvent,
    Session,
    Worker,
    Worktree,
)
from agents.monitor import admin as of_monitor  # noqa: F401
from agents.processes.services import stop_process
from agents.runs import services as runs
from agents.runs.holds import release
from agents.sessions.services import remove_session, restore_session
from agents.usage.budgets import set_budget
from agents.workflows import admin as of_workflows  # noqa: F401
from agents.worktrees.checkpoints import restore_checkpoint, restore_worktree
from agents.worktrees.recipes import save_recipe, start_setup
from agents.worktrees.services import remove_worktree
from tasks.web.admin import RecordAdmin, ServiceAdmin, bulk_action, download


class HarnessAdminForm(forms.ModelForm):
    def clean_args(self) -> Any:
        return self.cleaned_data["args"] or []

    def clean_env(self) -> Any:
        return self.cleaned_data["env"] or {}


@admin.register(Harness)
class HarnessAdmin(ServiceAdmin):
    form = HarnessAdminForm
    list_display = ["id", "name", "command_line", "program", "permissions", "sandbox", "is_default"]
    list_filter = ["is_default", "permissions"]
    search_fields = ["id", "name", "command"]
    actions = [
        bulk_action("make_default", _("Make the default"), partial(harnesses.save_harness, is_default=True)),
        bulk_action("release", _("Stop waiting for its limit"), release),
        bulk_action("delete", _("Delete"), harnesses.delete_harness),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Harness | None = None) -> list[str]:
        return ["id", "is_default"] if obj else ["is_default"]

    def save_model(self, request: HttpRequest, obj: Harness, form: Any, change: bool) -> None:
        harnesses.save_harness(obj)


@admin.register(Assignment)
class AssignmentAdmin(RecordAdmin):
    list_display = ["task", "harness", "budget"]
    list_filter = ["harness"]
    list_select_related = ["task", "harness"]
    search_fields = ["task__title"]
    actions = [
        bulk_action("use_default", _("Use the default agent"), lambda row: harnesses.assign_harness(row.task, None)),
        bulk_action("remove_budget", _("Remove the budget"), lambda row: set_budget(row.task, None)),
        download,
    ]


@admin.register(Worktree)
class WorktreeAdmin(RecordAdmin):
    list_display = ["id", "branch", "task", "repository", "path", "removed_at"]
    list_filter = [("removed_at", admin.EmptyFieldListFilter), "repository"]
    list_select_related = ["task", "repository"]
    search_fields = ["branch", "path", "task__title"]
    actions = [
        bulk_action("remove", _("Save a checkpoint and remove"), partial(remove_worktree, only_if_landed=True)),
        bulk_action("restore", _("Restore"), restore_worktree),
        bulk_action("set_up", _("Run the setup"), start_setup),
        download,
    ]


@admin.register(Checkpoint)
class CheckpointAdmin(RecordAdmin):
    list_display = ["id", "path", "reason", "commit", "created_at"]
    list_filter = ["reason"]
    search_fields = ["commit", "branch", "path", "task__title"]
    actions = [bulk_action("restore", _("Restore"), restore_checkpoint), download]


@admin.register(Session)
class SessionAdmin(RecordAdmin):
    list_display = ["id", "external_id", "label", "harness", "task", "created_at"]
    list_filter = ["harness"]
    list_select_related = ["harness", "task"]
    search_fields = ["external_id", "label", "cwd", "task__title"]
    actions = [
        bulk_action("remove", _("Remove"), remove_session),
        bulk_action("restore", _("Restore"), restore_session),
        download,
    ]


@admin.register(Run)
class RunAdmin(RecordAdmin):
    list_display = ["id", "task", "kind", "status", "permissions", "attempt", "cost", "created_at"]
    list_filter = ["status", "kind", "permissions", "session__harness"]
    list_select_related = ["task"]
    search_fields = ["prompt", "error", "task__title"]
    actions = [
        bulk_action("stop", _("Stop"), runs.cancel_run),
        bulk_action("retry", _("Retry"), runs.retry_run),
        download,
    ]


@admin.register(RunEvent, Entry)
class TranscriptAdmin(RecordAdmin):
    list_display = ["__str__", "type", "excerpt"]
    list_filter = ["type"]
    search_fields = ["text", "=run__id"]

    def excerpt(self, row: RunEvent | Entry) -> str:
        return row.text[:120]


@admin.register(Worker)
class WorkerAdmin(RecordAdmin):
    list_display = ["host", "pid", "slots", "started_at", "heartbeat_at"]
    list_filter = ["host"]
    search_fields = ["host"]


@admin.register(Host)
class HostAdmin(RecordAdmin):
    list_display = ["name", "is_home", "is_draining", "harnesses", "created_at"]
    list_filter = ["is_draining"]
    search_fields = ["name"]
    exclude = ["mark", "configuration"]


@admin.register(Attachment)
class AttachmentAdmin(RecordAdmin):
    list_display = ["name", "run"]
    list_filter = ["run__created_at"]
    list_select_related = ["run"]
    search_fields = ["name", "=run__id"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).defer("content")


@admin.register(Process)
class ProcessAdmin(RecordAdmin):
    list_display = ["id", "kind", "status", "exit_code", "task", "created_at"]
    list_filter = ["kind", "status"]
    list_select_related = ["task"]
    search_fields = ["command", "log", "task__title"]
    actions = [bulk_action("stop", _("Stop"), stop_process), bulk_action("rerun", _("Run again"), rerun), download]


@admin.register(Recipe)
class RecipeAdmin(ServiceAdmin):
    list_display = ["repository", "setup", "teardown", "sandbox"]
    list_filter = ["repository"]
    list_select_related = ["repository"]
    search_fields = ["repository__name", "copy_files", "setup", "teardown"]
    actions = [download]

    def get_readonly_fields(self, request: HttpRequest, obj: Recipe | None = None) -> list[str]:
        return ["repository"] if obj else []

    def save_model(self, request: HttpRequest, obj: Recipe, form: Any, change: bool) -> None:
        names = ("copy_files", "setup", "teardown", "dev_server", "sandbox", "allowances")
        save_recipe(obj.repository, **{name: getattr(obj, name) for name in names})
