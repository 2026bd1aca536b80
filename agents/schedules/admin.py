from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.schedules.jobs import run_now
from agents.schedules.models import EDITABLE_FIELDS, Schedule, ScheduleRun
from agents.schedules.services import remove_schedule, save_schedule
from tasks.lib.web.admin import EditsOnly, RecordAdmin, ServiceAdmin, bulk_action, download


@admin.register(Schedule)
class ScheduleAdmin(ServiceAdmin):
    form = EditsOnly
    raw_id_fields = ["task"]
    list_display = ["name", "schedule", "timezone", "enabled", "next_run_at", "last_run_at"]
    list_filter = ["enabled"]
    search_fields = ["name", "command", "prompt"]
    actions = [bulk_action("run", _("Run now"), run_now), bulk_action("remove", _("Remove"), remove_schedule), download]

    def save_model(self, request: HttpRequest, obj: Schedule, form: ModelForm, change: bool) -> None:
        given = form.changed_data if change else form.cleaned_data
        save_schedule(obj, **{name: getattr(obj, name) for name, each in EDITABLE_FIELDS.items() if each.name in given})


admin.site.register(
    ScheduleRun,
    RecordAdmin,
    list_display=["__str__", "schedule", "started_at", "error"],
    list_filter=["is_by_hand"],
    list_select_related=["schedule"],
    search_fields=["schedule__name", "error"],
)
