from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from tasks.admin.task_actions import EDITS
from tasks.lib.json_types import Json
from tasks.lib.web.admin import EditsOnly, RecordAdmin, ServiceAdmin, bulk_action, changed_fields, download
from tasks.models import Repository, Status, Task, TaskRepository
from tasks.services import tasks
from tasks.services.creation import create_task
from tasks.services.done_rule import expire_stale_passes
from tasks.services.restructure import delete_tasks, restore_task

DELETED = "deleted"


class TaskAdminForm(EditsOnly):
    repository_ids = forms.ModelMultipleChoiceField(Repository.objects.all(), required=False, label=_("Repositories"))
    tag_list = forms.CharField(required=False, label=_("Tags"), help_text=_("Separated by commas."))

    def __init__(self, *args: Any, **kwargs: Any) -> None:  # noqa: ANN401 - passed on to Django
        super().__init__(*args, **kwargs)
        self.initial["repository_ids"] = self.instance.repository_ids if self.instance.pk else []
        self.initial["tag_list"] = ", ".join(self.instance.tag_names) if self.instance.pk else ""
        if isinstance(parent := self.fields.get("parent"), forms.ModelChoiceField):
            parent.queryset = Task.with_deleted.all()  # It may keep a deleted parent. The service refuses a new one.

    def clean_next_steps(self) -> Json:
        return self.cleaned_data["next_steps"] or []

    def clean_metadata(self) -> Json:
        return self.cleaned_data["metadata"] or {}


class StatusFilter(admin.SimpleListFilter):
    """Filters by status, where a deleted task has none but Deleted."""

    title = _("Status")
    parameter_name = "status__exact"

    def lookups(self, request: HttpRequest, model_admin: admin.ModelAdmin) -> list[tuple[str, str]]:
        return [(value, str(label)) for value, label in (*Status.choices, (DELETED, _("Deleted")))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Task]) -> QuerySet[Task]:
        if self.value() == DELETED:
            return queryset.exclude(deleted_at=None)
        return queryset.filter(status=self.value(), deleted_at=None) if self.value() else queryset


@admin.register(Task)
class TaskAdmin(ServiceAdmin):
    form = TaskAdminForm
    exclude = ["repositories", "tags"]
    raw_id_fields = ["parent"]
    list_display = ["id", "shown_title", "shown_status", "priority", "deadline", "updated_at"]
    list_display_links = ["id", "shown_title"]
    list_filter = [
        StatusFilter,
        "priority",
        "repositories",
        "group",
        "tags",
        ("deleted_at", admin.EmptyFieldListFilter),
    ]
    search_fields = ["title", "description", "summary"]
    actions = [
        *EDITS,
        bulk_action("approve", _("Approve"), tasks.approve_task),
        bulk_action("mark_done", _("Mark as done"), partial(tasks.edit_task, status=Status.DONE)),
        bulk_action(
            "force_done",
            _("Mark as done, even with checks unmet"),
            partial(tasks.edit_task, status=Status.DONE, force=True),
        ),
        bulk_action("reopen", _("Reopen"), partial(tasks.update_task, status=Status.OPEN)),
        bulk_action("delete", _("Delete (can be restored)"), lambda task: delete_tasks([task.pk])),
        bulk_action("restore", _("Restore"), restore_task),
        download,
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Task]:
        return Task.with_deleted.all()

    @admin.display(description=_("Title"), ordering="title")
    def shown_title(self, task: Task) -> str:
        return format_html("<del>{}</del>", task.title) if task.deleted_at else task.title

    @admin.display(description=_("Status"), ordering="status")
    def shown_status(self, task: Task) -> str:
        return str(_("Deleted") if task.deleted_at else Status(task.status).label)

    def has_change_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return not (obj and obj.deleted_at) and super().has_change_permission(request, obj)

    def response_action(self, request: HttpRequest, queryset: QuerySet[Task]) -> HttpResponseBase | None:  # type: ignore[override]
        """Keep deleted tasks out of every action that changes a task, and say so."""
        if request.POST.get("action") not in ("restore", "download"):
            deleted, queryset = queryset.exclude(deleted_at=None), queryset.filter(deleted_at=None)
            if request.POST.get("select_across") != "1":
                ids = request.POST.getlist(ACTION_CHECKBOX_NAME)
                deleted = deleted.filter(pk__in=[pk for pk in ids if pk.isdecimal()])
            if "apply" not in request.POST and (count := deleted.count()):
                words = ngettext("Left out %(count)s deleted task.", "Left out %(count)s deleted tasks.", count)
                messages.warning(request, words % {"count": count})
        return super().response_action(request, queryset)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: dict[str, object] | None = None
    ) -> HttpResponse:
        task = self.get_object(request, object_id)
        if task and task.deleted_at:
            messages.warning(request, _("This task is deleted. To edit it, select it in the list and restore it."))
        elif task and request.POST.get("resolution") == Status.DONE:
            expire_stale_passes([task.pk])  # `save_model` runs in a transaction.
        return super().change_view(request, object_id, form_url, extra_context)

    def save_model(self, request: HttpRequest, obj: Task, form: EditsOnly, change: bool) -> None:
        fields = changed_fields(form) | {"force": "force" in request.POST}
        if "repository_ids" in fields:
            fields["repository_ids"] = [repository.pk for repository in fields["repository_ids"]]
        if "tag_list" in fields:
            fields["tags"] = [fields.pop("tag_list")]
        if "parent" in fields:
            fields["parent_id"] = obj.parent_id
            del fields["parent"]
        if change:
            tasks.update_task(obj, expected=form.as_shown("description", "summary"), **fields)
        else:
            obj.pk = create_task(**fields).pk


@admin.register(TaskRepository)
class TaskRepositoryAdmin(RecordAdmin):
    list_display = ["task", "repository"]
    list_filter = ["repository"]
    list_select_related = ["task", "repository"]
    search_fields = ["task__title", "repository__name"]
    actions = [
        bulk_action(
            "unlink", _("Unlink"), lambda link: tasks.set_repository_link(link.task, link.repository_id, False)
        ),
        download,
    ]
