from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from agents.workflows.extensions import services as extensions
from agents.workflows.extensions.models import Extension
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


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
