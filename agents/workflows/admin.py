"""The admin of workflows, the autopilot, plans and extensions."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.autopilot import services as autopilot
from agents.extensions import services as extensions
from agents.models import Autopilot, Enrollment, Extension, Plan, PlanRun, Visit, Workflow
from agents.plans import services as plans
from agents.workflows import library, services
from tasks.web.admin import RecordAdmin, ServiceAdmin, bulk_action, download


@admin.register(Workflow)
class WorkflowAdmin(ServiceAdmin):
    list_display = ["name", "repository", "created_at", "removed_at"]
    list_filter = [("removed_at", admin.EmptyFieldListFilter), "repository"]
    list_select_related = ["repository"]
    search_fields = ["name", "source"]
    actions = [
        bulk_action("remove", _("Remove"), lambda row: library.remove_workflow(row.name, row.repository_id)),
        bulk_action("restore", _("Restore this version"), library.restore_workflow),
        download,
    ]

    def get_queryset(self, request: HttpRequest) -> Any:
        return Workflow.with_removed.all()

    def save_model(self, request: HttpRequest, obj: Workflow, form: Any, change: bool) -> None:
        obj.pk = library.save_workflow(obj.source, obj.repository_id).pk


@admin.register(Enrollment)
class EnrollmentAdmin(RecordAdmin):
    list_display = ["id", "task", "name", "status", "reason", "created_at"]
    list_filter = ["status", "name"]
    list_select_related = ["task"]
    search_fields = ["name", "reason", "task__title"]
    actions = [
        bulk_action("resume", _("Resume its task’s workflow"), lambda row: services.resume(row.task)),
        bulk_action("reset", _("Reset the visit counts"), lambda row: services.reset_counts(row.task)),
        bulk_action("stop", _("Stop its task’s workflow"), lambda row: services.stop_workflow(row.task)),
        download,
    ]


@admin.register(Visit)
class VisitAdmin(RecordAdmin):
    list_display = ["id", "enrollment", "name", "status", "outcome", "created_at"]
    list_filter = ["status"]
    list_select_related = ["enrollment"]
    search_fields = ["name", "output", "reason"]


@admin.register(Autopilot)
class AutopilotAdmin(RecordAdmin):
    list_display = ["id", "workflow", "query", "max", "budget", "started_at", "stopped_at"]
    list_filter = [("stopped_at", admin.EmptyFieldListFilter)]
    search_fields = ["workflow", "query"]
    actions = [bulk_action("stop", _("Stop"), lambda row: row.stopped_at or autopilot.stop()), download]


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


@admin.register(Extension)
class ExtensionAdmin(RecordAdmin):
    list_display = ["name", "kind", "repository", "error"]
    list_filter = ["kind"]
    list_select_related = ["repository"]
    search_fields = ["name", "origin", "error"]
    actions = [
        bulk_action("update", _("Update"), extensions.update_extension),
        bulk_action("remove", _("Remove"), extensions.remove_extension),
        download,
    ]
