"""The admin of checks, comments, dependencies and people."""

from functools import partial

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from tasks.lib.json_types import Json
from tasks.lib.web.admin import EditsOnly, RecordAdmin, ServiceAdmin, bulk_action, changed_fields, download
from tasks.models import Check, Comment, Dependency, Involvement, Person
from tasks.services import checks, comments, dependencies, people


class OnTaskAdmin(ServiceAdmin):
    """An admin for rows that cannot be moved to another task once they exist."""

    form = EditsOnly
    raw_id_fields = ["task"]

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> list[str]:
        return self.raw_id_fields if obj else []


@admin.register(Check)
class CheckAdmin(OnTaskAdmin):
    fields = ["task", "kind", "text", "command", "paths", "retries"]
    list_display = ["text", "kind", "task", "met_at", "met_by"]
    list_filter = ["kind", "actor", ("met_at", admin.EmptyFieldListFilter)]
    list_select_related = ["task"]
    search_fields = ["text", "evidence", "task__title"]
    actions = [
        bulk_action("tick", _("Tick"), checks.tick_check),
        bulk_action("untick", _("Untick"), partial(checks.tick_check, met=False)),
        bulk_action("remove", _("Remove"), checks.remove_check),
        download,
    ]

    def save_model(self, request: HttpRequest, obj: Check, form: EditsOnly, change: bool) -> None:
        if change:
            checks.edit_check(obj, **changed_fields(form))
        else:
            obj.pk = checks.add_check(
                obj.task, obj.text, obj.kind, obj.command, paths=obj.paths, retries=obj.retries
            ).pk


@admin.register(Comment)
class CommentAdmin(OnTaskAdmin):
    fields = ["task", "text"]
    list_display = ["__str__", "task", "actor", "created_at"]
    list_filter = ["actor", "client"]
    list_select_related = ["task"]
    search_fields = ["text", "task__title"]
    actions = [bulk_action("remove", _("Remove"), comments.remove_comment), download]

    def save_model(self, request: HttpRequest, obj: Comment, form: EditsOnly, change: bool) -> None:
        if not change:
            obj.pk = comments.add_comment(obj.task, obj.text).pk
        elif form.changed_data:
            comments.edit_comment(obj, obj.text, form.as_shown("text").get("text"))


@admin.register(Dependency)
class DependencyAdmin(OnTaskAdmin):
    fields = ["before", "after", "reason"]
    raw_id_fields = ["before", "after"]
    list_display = ["__str__", "before", "after", "reason"]
    list_filter = ["before__status", "after__status"]
    list_select_related = ["before", "after"]
    search_fields = ["reason", "before__title", "after__title"]
    actions = [bulk_action("unlink", _("Unlink"), lambda row: dependencies.unlink(row.after, row.before_id)), download]

    def save_model(self, request: HttpRequest, obj: Dependency, form: EditsOnly, change: bool) -> None:
        obj.pk = dependencies.link(obj.before, obj.after, obj.reason).pk


class PersonAdminForm(EditsOnly):
    def clean_aliases(self) -> Json:
        return self.cleaned_data["aliases"] or []


@admin.register(Person)
class PersonAdmin(ServiceAdmin):
    form = PersonAdminForm
    list_display = ["name", "email", "handle"]
    list_filter = ["involvements__role"]
    search_fields = ["known_as", "notes"]
    actions = [bulk_action("remove", _("Remove"), people.remove_person), download]

    def save_model(self, request: HttpRequest, obj: Person, form: EditsOnly, change: bool) -> None:
        people.save_person(obj, **changed_fields(form))


@admin.register(Involvement)
class InvolvementAdmin(RecordAdmin):
    list_display = ["person", "role", "task"]
    list_filter = ["role"]
    list_select_related = ["person", "task"]
    search_fields = ["person__name", "task__title"]
    actions = [
        bulk_action("unlink", _("Unlink"), lambda row: people.uninvolve(row.task, row.person, row.role)),
        download,
    ]
