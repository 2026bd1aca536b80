from django.contrib import admin
from django.db.models import Model
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from items.models import Association, Filing, GitHubAccount, Hold, Item, ItemKey, Participation, RefreshPass, SlackName
from items.refresh.passes import start_pass
from items.services import items, links, people
from tasks.lib.web.admin import EditsOnly, RecordAdmin, ServiceAdmin, bulk_action, changed_fields, download


@admin.register(Item)
class ItemAdmin(ServiceAdmin):
    form = EditsOnly
    fields = ["url", "custom_title", "content"]
    list_display = ["title", "source", "kind", "state", "fetched_at", "fetch_error"]
    list_filter = ["source", "state", ("fetch_error", admin.EmptyFieldListFilter)]
    search_fields = ["custom_title", "source_title", "url", "content"]
    actions = [
        bulk_action("refresh", _("Refresh"), items.refresh_item),
        bulk_action("remove", _("Remove"), items.remove_item),
        download,
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> list[str]:
        return ["url"] if obj else []

    def save_model(self, request: HttpRequest, obj: Item, form: EditsOnly, change: bool) -> None:
        fields = {name.removeprefix("custom_"): value for name, value in changed_fields(form).items()}
        if change:
            items.update_item(obj, expected=form.as_shown("content").get("content"), **fields)
        else:
            obj.pk = items.add_item(**fields).pk


@admin.register(Association)
class AssociationAdmin(ServiceAdmin):
    fields = ["task", "item", "note"]
    raw_id_fields = ["task", "item"]
    list_display = ["item", "task", "note", "removed_at"]
    list_filter = ["is_origin", "item__source"]
    list_select_related = ["item", "task"]
    search_fields = ["note", "task__title", "item__source_title"]
    actions = [bulk_action("unlink", _("Unlink"), lambda row: links.dissociate(row.task, row.item)), download]

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> list[str]:
        return self.raw_id_fields if obj else []

    def save_model(self, request: HttpRequest, obj: Association, form: ModelForm, change: bool) -> None:
        if change:
            links.set_note(Association.objects.get(pk=obj.pk), obj.note)
        else:
            obj.pk = links.associate(obj.task, obj.item, obj.note).pk


@admin.register(Participation)
class ParticipationAdmin(RecordAdmin):
    list_display = ["person", "role", "item"]
    list_filter = ["role"]
    list_select_related = ["person", "item"]
    search_fields = ["person__name", "item__source_title"]
    actions = [
        bulk_action("unlink", _("Unlink"), lambda row: people.remove_participant(row.item, row.person)),
        download,
    ]


@admin.register(RefreshPass)
class RefreshPassAdmin(RecordAdmin):
    list_display = ["source", "origin", "ended_at", "refreshed", "failed", "error"]
    list_filter = ["origin"]
    search_fields = ["error"]
    actions = [bulk_action("force", _("Force refresh"), lambda row: start_pass(row.source, is_forced=True)), download]


@admin.register(ItemKey)
class ItemKeyAdmin(RecordAdmin):
    list_display = ["key", "item_id"]
    list_filter = ["item__source"]
    search_fields = ["key"]


@admin.register(Filing)
class FilingAdmin(RecordAdmin):
    list_display = ["task", "repository", "sent_at", "item_id"]
    list_filter = ["repository"]
    list_select_related = ["task"]
    search_fields = ["repository", "task__title"]


@admin.register(Hold)
class HoldAdmin(RecordAdmin):
    list_display = ["scope", "until", "strikes"]
    list_filter = ["until"]
    search_fields = ["scope"]


@admin.register(SlackName)
class SlackNameAdmin(RecordAdmin):
    list_display = ["id", "name", "fetched_at"]
    list_filter = ["is_bot"]
    search_fields = ["id", "name"]


@admin.register(GitHubAccount)
class GitHubAccountAdmin(RecordAdmin):
    list_display = ["login", "fetched_at"]
    list_filter = ["fetched_at"]
    search_fields = ["login"]
