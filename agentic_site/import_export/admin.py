from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from agentic_site.import_export.imports.held_commands import accept_commands
from agentic_site.import_export.imports.services import undo_import
from agentic_site.import_export.models import BackupFailure, HeldCommand, Import, Origin
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


def _accept(command: HeldCommand) -> None:
    accept_commands(command.brought_by, [command.pk])


@admin.register(Import)
class ImportAdmin(RecordAdmin):
    list_display = ["id", "name", "tracker", "state", "created_at"]
    list_filter = ["state", "tracker"]
    search_fields = ["name", "error"]
    actions = [bulk_action("undo", _("Undo"), undo_import), download]


@admin.register(BackupFailure)
class BackupFailureAdmin(RecordAdmin):
    list_display = ["error", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["error"]


@admin.register(Origin)
class OriginAdmin(RecordAdmin):
    list_display = ["key", "title", "task_id", "brought_by"]
    list_filter = ["brought_by__tracker"]
    list_select_related = ["brought_by"]
    search_fields = ["key", "title"]


@admin.register(HeldCommand)
class HeldCommandAdmin(RecordAdmin):
    list_display = ["label", "text", "brought_by"]
    list_filter = ["model"]
    list_select_related = ["brought_by"]
    search_fields = ["label"]
    actions = [bulk_action("accept", _("Accept"), _accept), download]
