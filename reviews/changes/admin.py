from functools import partial

from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from reviews.changes import metrics, services
from reviews.changes.models import Baseline, Change, Intervention
from tasks.lib.web.admin import EditsOnly, RecordAdmin, ServiceAdmin, bulk_action, changed_fields, download


@admin.register(Change)
class ChangeAdmin(ServiceAdmin):
    form = EditsOnly
    fields = ["task", "title", "change_class", "external_ref", "notes"]
    raw_id_fields = ["task"]
    list_display = ["title", "change_class", "status", "human_intervened", "harness", "cost", "accepted_at"]
    list_filter = ["status", "change_class", "human_intervened"]
    search_fields = ["title", "external_ref", "notes"]
    actions = [
        *(
            bulk_action(each, each.label, partial(services.move_change, status=each))
            for each in list(Change.Status)[1:]
        ),
        bulk_action("remove", _("Remove"), services.remove_change),
        download,
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Change | None = None) -> list[str]:
        return ["task"] if obj else []

    def save_model(self, request: HttpRequest, obj: Change, form: ModelForm, change: bool) -> None:
        fields = changed_fields(form)
        obj.pk = (services.update_change(obj, **fields) if change else services.create_change(**fields)).pk


@admin.register(Baseline)
class BaselineAdmin(ServiceAdmin):
    fields = ["metric", "value", "note"]
    list_display = ["metric", "value", "captured_at"]
    list_filter = ["metric"]
    search_fields = ["note"]
    actions = [bulk_action("remove", _("Remove"), lambda row: metrics.remove_baseline(row.metric)), download]

    def save_model(self, request: HttpRequest, obj: Baseline, form: ModelForm, change: bool) -> None:
        metrics.set_baseline(obj.metric, obj.value, note=obj.note)


@admin.register(Intervention)
class InterventionAdmin(RecordAdmin):
    list_display = ["__str__", "kind", "change", "created_at"]
    list_filter = ["kind"]
    search_fields = ["note"]
    actions = [bulk_action("remove", _("Remove"), services.remove_intervention), download]
