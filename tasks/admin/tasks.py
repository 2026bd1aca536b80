from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from tasks.lib.json_types import Json
from tasks.lib.web.admin import EditsOnly, RecordAdmin, ServiceAdmin, bulk_action, changed_fields, download
from tasks.models import Repository, Status, Tag, Task, TaskRepository
from tasks.services import tasks
from tasks.services.creation import create_task
from tasks.services.done_rule import expire_stale_passes
from tasks.services.restructure import delete_tasks, restore_task


class TaskAdminForm(EditsOnly):
    repository_ids = forms.ModelMultipleChoiceField(Repository.objects.all(), required=False, label=_("Repositories"))
    tag_list = forms.CharField(required=False, label=_("Tags"), help_text=_("Separated by commas."))

    def __init__(self, *args: Any, **kwargs: Any) -> None:  # noqa: ANN401 - passed on to Django
        super().__init__(*args, **kwargs)
        self.initial["repository_ids"] = self.instance.repository_ids if self.instance.pk else []
        self.initial["tag_list"] = ", ".join(self.instance.tag_names) if self.instance.pk else ""

    def clean_next_steps(self) -> Json:
        return self.cleaned_data["next_steps"] or []

    def clean_metadata(self) -> Json:
        return self.cleaned_data["metadata"] or {}


@admin.register(Task)
class TaskAdmin(ServiceAdmin):
    form = TaskAdminForm
    exclude = ["repositories", "tags"]
    raw_id_fields = ["parent"]
    list_display = ["id", "title", "status", "priority", "deadline", "updated_at", "deleted_at"]
    list_display_links = ["id", "title"]
    list_filter = ["status", "priority", "group", "tags", ("deleted_at", admin.EmptyFieldListFilter)]
    search_fields = ["title", "description", "summary"]
    actions = [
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

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: dict[str, object] | None = None
    ) -> HttpResponse:
        if request.POST.get("resolution") == Status.DONE and (task := self.get_object(request, object_id)):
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


@admin.register(Tag)
class TagAdmin(RecordAdmin):
    list_display = ["name"]
    list_filter = ["tasks__status"]
    search_fields = ["name"]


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
