"""The admin of workflows, enrollments and visits."""

from django.contrib import admin
from django.db.models import QuerySet
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.workflows import library, services
from agents.workflows.models import Enrollment, Visit, Workflow
from tasks.lib.web.admin import RecordAdmin, ServiceAdmin, bulk_action, download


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

    def get_queryset(self, request: HttpRequest) -> QuerySet[Workflow]:
        return Workflow.with_removed.all()

    def save_model(self, request: HttpRequest, obj: Workflow, form: ModelForm, change: bool) -> None:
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
