from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.job_queue.services import stop_job
from agents.runs import services as runs
from agents.runs.models import Attachment, Entry, Run, RunEvent
from agents.runs.sessions.models import Session
from agents.runs.sessions.services import remove_session, restore_session
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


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
        bulk_action("stop", _("Stop"), stop_job),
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


@admin.register(Attachment)
class AttachmentAdmin(RecordAdmin):
    list_display = ["name", "run"]
    list_filter = ["run__created_at"]
    list_select_related = ["run"]
    search_fields = ["name", "=run__id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Attachment]:
        return super().get_queryset(request).defer("content")
