"""The admin of repositories, settings and the records that only the app writes."""

from functools import partial

from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from tasks.inbox import dismiss
from tasks.lib.web.admin import RecordAdmin, ServiceAdmin, bulk_action, changed_fields, download
from tasks.models import (
    Dismissal,
    Event,
    Gate,
    Operation,
    Override,
    Repository,
    RepositoryGroup,
    SearchDocument,
    Snapshot,
    SnapshotChunk,
)
from tasks.services import gates, repositories, settings
from tasks.snapshots.restore import restore_snapshot


@admin.register(Repository)
class RepositoryAdmin(ServiceAdmin):
    list_display = ["name", "path", "default_branch", "remote_url"]
    list_filter = ["groups", "default_branch"]
    search_fields = ["name", "path", "remote_url"]
    readonly_fields = ["path", "remote_url", "default_branch"]
    actions = [bulk_action("remove", _("Remove from Agentic"), repositories.remove_repository), download]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False  # Adding runs git, and the admin's forms hold a transaction.

    def save_model(self, request: HttpRequest, obj: Repository, form: ModelForm, change: bool) -> None:
        repositories.update_repository(obj, **changed_fields(form))


@admin.register(RepositoryGroup)
class RepositoryGroupAdmin(ServiceAdmin):
    list_display = ["name", "description"]
    list_filter = ["repositories"]
    search_fields = ["name", "description"]
    actions = [bulk_action("delete", _("Delete"), repositories.delete_group), download]

    def save_model(self, request: HttpRequest, obj: RepositoryGroup, form: ModelForm, change: bool) -> None:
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

    def save_model(self, request: HttpRequest, obj: Override, form: ModelForm, change: bool) -> None:
        settings.override_settings({obj.key: obj.value})


@admin.register(Snapshot)
class SnapshotAdmin(RecordAdmin):
    list_display = ["id", "reason", "label", "task_count", "actor", "created_at"]
    list_filter = ["reason", "actor"]
    search_fields = ["label"]
    actions = [bulk_action("restore", _("Restore"), restore_snapshot), download]


@admin.register(SnapshotChunk)
class SnapshotChunkAdmin(RecordAdmin):
    list_filter = ["snapshot__reason"]
    search_fields = ["snapshot__label"]


@admin.register(SearchDocument)
class SearchDocumentAdmin(RecordAdmin):
    list_display = ["__str__", "part", "title"]
    list_filter = ["kind"]
    search_fields = ["title", "body"]


@admin.register(Dismissal)
class DismissalAdmin(RecordAdmin):
    list_display = ["kind", "object_id", "created_at"]
    list_filter = ["kind"]
    search_fields = ["kind"]
    actions = [
        bulk_action("undo", _("Show it again"), lambda row: dismiss(row.kind, row.object_id, undo=True)),
        download,
    ]
