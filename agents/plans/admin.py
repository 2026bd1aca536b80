from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from agents.plans import services as plans
from agents.plans.models import Plan, PlanRun
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


@admin.register(Plan)
class PlanAdmin(RecordAdmin):
    list_display = ["id", "__str__", "mode", "created_at", "accepted_at"]
    list_filter = ["mode"]
    search_fields = ["goal", "summary"]
    actions = [
        bulk_action("accept", _("Accept"), plans.accept_plan),
        bulk_action("discard", _("Discard"), plans.discard_plan),
        download,
    ]


@admin.register(PlanRun)
class PlanRunAdmin(RecordAdmin):
    list_display = ["id", "plan", "allow_run", "created_at", "ended_at"]
    list_filter = ["allow_run"]
    list_select_related = ["plan"]
    search_fields = ["plan__goal"]
