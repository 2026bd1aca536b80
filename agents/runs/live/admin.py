from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from agents.job_queue.services import stop_job
from agents.runs.live.models import LiveAgent
from tasks.lib.web.admin import RecordAdmin, bulk_action


@admin.register(LiveAgent)
class LiveAgentAdmin(RecordAdmin):
    list_display = ["id", "session", "state", "idle_since", "memory", "command_names"]
    list_filter = ["is_waiting", "session__harness"]
    list_select_related = ["session"]
    search_fields = ["session__label", "session__task__title"]
    actions = [bulk_action("stop", _("Stop"), stop_job)]
