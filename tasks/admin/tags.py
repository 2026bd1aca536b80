from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from tasks.lib.json_types import JsonObject
from tasks.lib.web.admin import ServiceAdmin, apply_to_each, download, form_action
from tasks.models import Tag
from tasks.services.tags import counted_tags, delete_tag, rename_tag

MERGE, DELETE = _("Merge"), _("Delete, and take off every task")


class MergeForm(forms.Form):
    name = forms.CharField(label=_("Into the tag"), max_length=50, help_text=_("One of these, another, or a new one."))


def _merge(request: HttpRequest, tags: QuerySet[Tag], values: JsonObject) -> None:
    apply_to_each(request, MERGE, tags, lambda tag: rename_tag(tag, values["name"]))


def _delete(request: HttpRequest, tags: QuerySet[Tag], values: JsonObject) -> None:
    apply_to_each(request, DELETE, tags, delete_tag)


@admin.register(Tag)
class TagAdmin(ServiceAdmin):
    list_display = ["name", "task_count"]
    list_filter = ["tasks__status"]
    search_fields = ["name"]
    ordering = ["key"]
    actions = [
        form_action("merge", MERGE, MergeForm, _merge),
        form_action("delete", DELETE, forms.Form, _delete),
        download,
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tag]:
        return counted_tags()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False  # A tag is made by putting it on a task.

    @admin.display(description=_("Tasks"), ordering="count")
    def task_count(self, tag: Tag) -> str:
        url = reverse("admin:tasks_task_changelist", query={"tags__id__exact": tag.pk})
        return format_html('<a href="{}">{}</a>', url, tag.count)  # type: ignore[attr-defined]

    def save_model(self, request: HttpRequest, obj: Tag, form: forms.ModelForm, change: bool) -> None:
        if form.changed_data:
            obj.pk = rename_tag(obj, obj.name).pk
