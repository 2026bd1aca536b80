from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from tasks.models import Event, Gate, Operation, Override, Repository, RepositoryGroup, Status, Task, TaskRepository
from tasks.services import gates, repositories, settings, tasks
from tasks.web.admin import RecordAdmin, ServiceAdmin, bulk_action, changed_fields, download


class TaskAdminForm(forms.ModelForm):
    repository_ids = forms.ModelMultipleChoiceField(Repository.objects, required=False, label=_("Repositories"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["repository_ids"] = self.instance.repository_ids if self.instance.pk else []

    def clean_next_steps(self) -> Any:
        return self.cleaned_data["next_steps"] or []


@admin.register(Task)
class TaskAdmin(ServiceAdmin):
    form = TaskAdminForm
    exclude = ["repositories"]
    list_display = ["id", "title", "status", "priority", "updated_at", "deleted_at"]
    list_display_links = ["id", "title"]
    list_filter = ["status", "priority", "group", ("deleted_at", admin.EmptyFieldListFilter)]
    search_fields = ["title", "description", "summary"]
    actions = [
        bulk_action("mark_done", _("Mark as done"), partial(tasks.update_task, status=Status.DONE)),
        bulk_action("reopen", _("Reopen"), partial(tasks.update_task, status=Status.OPEN)),
        bulk_action("delete", _("Delete (can be restored)"), tasks.delete_task),
        bulk_action("restore", _("Restore"), tasks.restore_task),
        download,
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Task]:
        return Task.with_deleted.all()

    def save_model(self, request: HttpRequest, obj: Task, form: Any, change: bool) -> None:
        fields = changed_fields(form)
        if "repository_ids" in fields:
            fields["repository_ids"] = [repository.pk for repository in fields["repository_ids"]]
        if change:
            tasks.update_task(obj, **fields)
        else:
            obj.pk = tasks.create_task(**fields).pk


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


@admin.register(Repository)
class RepositoryAdmin(ServiceAdmin):
    list_display = ["name", "path", "default_branch", "remote_url"]
    list_filter = ["groups", "default_branch"]
    search_fields = ["name", "path", "remote_url"]
    readonly_fields = ["path", "remote_url", "default_branch"]
    actions = [bulk_action("remove", _("Remove from Agentic"), repositories.remove_repository), download]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False  # Adding runs git, and the admin's forms hold a transaction.

    def save_model(self, request: HttpRequest, obj: Repository, form: Any, change: bool) -> None:
        repositories.update_repository(obj, **changed_fields(form))


@admin.register(RepositoryGroup)
class RepositoryGroupAdmin(ServiceAdmin):
    list_display = ["name", "description"]
    list_filter = ["repositories"]
    search_fields = ["name", "description"]
    actions = [bulk_action("delete", _("Delete"), repositories.delete_group), download]

    def save_model(self, request: HttpRequest, obj: RepositoryGroup, form: Any, change: bool) -> None:
        repositories.save_group(obj, [repository.pk for repository in form.cleaned_data["repositories"]])


@admin.register(Gate)
class GateAdmin(RecordAdmin):
    list_display = ["id", "title", "kind", "state", "task", "created_at"]
    list_filter = ["state", "kind"]
    list_select_related = ["task"]
    search_fields = ["title", "task__title"]
    actions = [
        bulk_action("approve", _("Approve"), partial(gates.answer_gate, approve=True)),
        bulk_action("reject", _("Reject"), partial(gates.answer_gate, approve=False)),
        download,
    ]


@admin.register(Event)
class EventAdmin(RecordAdmin):
    list_display = ["created_at", "task", "type", "message", "client", "actor"]
    list_filter = ["client", "actor", "type"]
    list_select_related = ["task"]
    search_fields = ["message", "task__title"]


@admin.register(Operation)
class OperationAdmin(RecordAdmin):
    list_display = ["created_at", "method", "path", "status_code", "client", "actor"]
    list_filter = ["client", "actor", "method", "status_code"]
    search_fields = ["path"]


@admin.register(Override)
class OverrideAdmin(ServiceAdmin):
    list_display = ["key", "value", "updated_at"]
    list_filter = ["updated_at"]
    search_fields = ["key", "value"]
    actions = [bulk_action("reset", _("Reset"), lambda override: settings.reset_setting(override.key)), download]

    def save_model(self, request: HttpRequest, obj: Override, form: Any, change: bool) -> None:
        settings.override_settings({obj.key: obj.value})
