from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from agents.monitor.models import DayUsage, LoggedRequest, MonitoredSession, SessionLog
from agents.monitor.services import make_task, read_again
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


@admin.register(MonitoredSession)
class MonitoredSessionAdmin(RecordAdmin):
    list_display = ["id", "title", "provider", "project", "branch", "log_state", "active_at"]
    list_filter = ["provider", "log_state"]
    search_fields = ["title", "external_id", "folder", "branch"]
    actions = [bulk_action("make_task", _("Make a task of it"), make_task), download]


@admin.register(SessionLog)
class SessionLogAdmin(RecordAdmin):
    list_display = ["id", "provider", "path", "key", "position", "is_pending", "error", "modified_at"]
    list_filter = ["provider", "is_pending", ("error", admin.EmptyFieldListFilter)]
    search_fields = ["path", "key", "error"]
    actions = [bulk_action("read_again", _("Read again"), read_again), download]


@admin.register(LoggedRequest)
class LoggedRequestAdmin(RecordAdmin):
    list_display = ["day", "log", "input_tokens", "output_tokens", "is_repeat"]
    list_select_related = ["log"]
    list_filter = ["is_repeat", "log__provider"]
    search_fields = ["log__path"]


@admin.register(DayUsage)
class DayUsageAdmin(RecordAdmin):
    list_display = ["day", "monitored", "input_tokens", "output_tokens", "cost"]
    list_select_related = ["monitored"]
    list_filter = ["day", "monitored__provider"]
    search_fields = ["monitored__title", "monitored__project"]
