from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from agents.job_queue.services import stop_job
from agents.processes.models import Process
from agents.terminals.services import rerun
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


@admin.register(Process)
class ProcessAdmin(RecordAdmin):
    list_display = ["id", "kind", "status", "exit_code", "task", "created_at"]
    list_filter = ["kind", "status"]
    list_select_related = ["task"]
    search_fields = ["command", "log", "task__title"]
    actions = [bulk_action("stop", _("Stop"), stop_job), bulk_action("rerun", _("Run again"), rerun), download]
