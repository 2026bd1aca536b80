from django.contrib import admin

from agents.job_queue.models import Host
from tasks.lib.web.admin import RecordAdmin


@admin.register(Host)
class HostAdmin(RecordAdmin):
    list_display = ["name", "is_home", "is_draining", "harnesses", "created_at"]
    list_filter = ["is_draining"]
    search_fields = ["name"]
    exclude = ["mark", "configuration"]
