from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from agents.autopilot import services as autopilot
from agents.autopilot.models import Autopilot
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


@admin.register(Autopilot)
class AutopilotAdmin(RecordAdmin):
    list_display = [
        "id",
        "workflow",
        "query",
        "max",
        "budget",
        "harness",
        "fallback_harness",
        "started_at",
        "stopped_at",
    ]
    list_select_related = ["harness", "fallback_harness"]
    list_filter = [("stopped_at", admin.EmptyFieldListFilter), "owes_summary"]
    search_fields = ["workflow", "query"]
    actions = [bulk_action("stop", _("Stop"), lambda row: row.stopped_at or autopilot.stop()), download]
