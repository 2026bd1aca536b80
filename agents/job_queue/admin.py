from django.contrib import admin

from agents.job_queue.models import Worker
from tasks.lib.web.admin import RecordAdmin


@admin.register(Worker)
class WorkerAdmin(RecordAdmin):
    list_display = ["host", "pid", "slots", "started_at", "heartbeat_at"]
    list_filter = ["host"]
    search_fields = ["host"]
