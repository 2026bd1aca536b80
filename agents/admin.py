from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.harnesses import services as harnesses
from agents.models import Assignment, Checkpoint, Entry, Harness, Run, RunEvent, Session, Worker, Worktree
from agents.runs import services as runs
from agents.worktrees.checkpoints import restore_checkpoint, restore_worktree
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
    list_display = ["id", "name", "command_line", "program", "permissions", "is_default"]
    list_filter = ["is_default", "permissions"]
    search_fields = ["id", "name", "command"]
    actions = [
        bulk_action("make_default", _("Make the default"), partial(harnesses.save_harness, is_default=True)),
        bulk_action("delete", _("Delete"), harnesses.delete_harness),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Harness | None = None) -> list[str]:
        return ["id", "is_default"] if obj else ["is_default"]

    def save_model(self, request: HttpRequest, obj: Harness, form: Any, change: bool) -> None:
        harnesses.save_harness(obj)


@admin.register(Assignment)
class AssignmentAdmin(RecordAdmin):
    list_display = ["task", "harness"]
    list_filter = ["harness"]
    list_select_related = ["task", "harness"]
    search_fields = ["task__title"]
    actions = [
        bulk_action("use_default", _("Use the default agent"), lambda row: harnesses.assign_harness(row.task, None)),
        download,
    ]


@admin.register(Worktree)
class WorktreeAdmin(RecordAdmin):
    list_display = ["id", "branch", "task", "repository", "path", "removed_at"]
    list_filter = [("removed_at", admin.EmptyFieldListFilter), "repository"]
    list_select_related = ["task", "repository"]
    search_fields = ["branch", "path", "task__title"]
    actions = [
        bulk_action("remove", _("Save a checkpoint and remove"), remove_worktree),
        bulk_action("restore", _("Restore"), restore_worktree),
        download,
    ]


@admin.register(Checkpoint)
class CheckpointAdmin(RecordAdmin):
    list_display = ["id", "worktree", "reason", "commit", "created_at"]
    list_filter = ["reason"]
    list_select_related = ["worktree"]
    search_fields = ["commit", "branch", "worktree__task__title"]
    actions = [bulk_action("restore", _("Restore"), restore_checkpoint), download]


@admin.register(Session)
class SessionAdmin(RecordAdmin):
    list_display = ["id", "external_id", "label", "harness", "task", "created_at"]
    list_filter = ["harness"]
    list_select_related = ["harness", "task"]
    search_fields = ["external_id", "label", "cwd", "task__title"]


@admin.register(Run)
class RunAdmin(RecordAdmin):
    list_display = ["id", "task", "kind", "status", "permissions", "attempt", "created_at"]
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
