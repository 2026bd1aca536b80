from functools import partial

from django import forms
from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.harnesses import services as harnesses
from agents.harnesses.models import Assignment, Harness
from agents.runs.holds import release
from agents.runs.usage.budgets import set_budget
from tasks.lib.web.admin import RecordAdmin, ServiceAdmin, bulk_action, download


class HarnessAdminForm(forms.ModelForm):
    def clean_args(self) -> list[str]:
        return self.cleaned_data["args"] or []

    def clean_env(self) -> dict[str, str]:
        return self.cleaned_data["env"] or {}


@admin.register(Harness)
class HarnessAdmin(ServiceAdmin):
    form = HarnessAdminForm
    list_display = ["id", "name", "command_line", "program", "permissions", "sandbox", "is_default"]
    list_filter = ["is_default", "permissions"]
    search_fields = ["id", "name", "command"]
    actions = [
        bulk_action("make_default", _("Make the default"), partial(harnesses.save_harness, is_default=True)),
        bulk_action("release", _("Stop waiting for its limit"), release),
        bulk_action("delete", _("Delete"), harnesses.delete_harness),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Harness | None = None) -> list[str]:
        return ["id", "is_default"] if obj else ["is_default"]

    def save_model(self, request: HttpRequest, obj: Harness, form: ModelForm, change: bool) -> None:
        harnesses.save_harness(obj)


@admin.register(Assignment)
class AssignmentAdmin(RecordAdmin):
    list_display = ["task", "harness", "budget"]
    list_filter = ["harness"]
    list_select_related = ["task", "harness"]
    search_fields = ["task__title"]
    actions = [
        bulk_action("use_default", _("Use the default agent"), lambda row: harnesses.assign_harness(row.task, None)),
        bulk_action("remove_budget", _("Remove the budget"), lambda row: set_budget(row.task, None)),
        download,
    ]
