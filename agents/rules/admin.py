from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.rules.models import PermissionRule
from agents.rules.services import remove_rule, save_rule
from tasks.lib.web.admin import ServiceAdmin, bulk_action, download


@admin.register(PermissionRule)
class PermissionRuleAdmin(ServiceAdmin):
    fields = ["command", "decision", "repository"]
    list_display = ["command", "decision", "repository", "created_at"]
    list_filter = ["decision"]
    list_select_related = ["repository"]
    search_fields = ["command"]
    actions = [bulk_action("remove", _("Remove"), remove_rule), download]

    def save_model(self, request: HttpRequest, obj: PermissionRule, form: ModelForm, change: bool) -> None:
        obj.pk = save_rule(obj).pk
