from functools import partial

from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.terminals.command_templates import remove_template, save_template
from agents.terminals.models import CommandTemplate
from tasks.lib.web.admin import ServiceAdmin, bulk_action, download


@admin.register(CommandTemplate)
class CommandTemplateAdmin(ServiceAdmin):
    fields = ["provider", "intent", "name", "command", "is_enabled"]
    list_display = ["name", "provider", "intent", "command", "is_enabled", "is_default"]
    list_filter = ["provider", "intent", "is_enabled"]
    search_fields = ["name", "command"]
    actions = [
        bulk_action("default", _("Make it the default"), partial(save_template, is_default=True)),
        bulk_action("remove", _("Remove"), remove_template),
        download,
    ]

    def save_model(self, request: HttpRequest, obj: CommandTemplate, form: ModelForm, change: bool) -> None:
        save_template(obj)
