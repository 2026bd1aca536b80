"""Base classes for every app's admin. Writes go through services, so they reach the timeline."""

from collections.abc import Callable, Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core import serializers
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.translatable import StrOrPromise


def bulk_action(name: str, description: StrOrPromise, service: Callable[..., object]) -> Callable[..., None]:
    """Make an admin action that calls a service on each row, and reports the rows that it refuses."""

    def action(model_admin: admin.ModelAdmin, request: HttpRequest, rows: QuerySet[Model]) -> None:
        succeeded = 0
        for row in rows:
            try:
                service(row)
                succeeded += 1
            except Refused as refusal:
                messages.error(request, f"{row}: {refusal}")
        if succeeded:
            messages.success(request, _("%(action)s: %(count)s done.") % {"action": description, "count": succeeded})

    action.__name__ = name
    return admin.action(description=description)(action)


@admin.action(description=_("Download as JSON"))
def download(model_admin: admin.ModelAdmin, request: HttpRequest, rows: QuerySet[Model]) -> HttpResponse:
    response = HttpResponse(content_type="application/json")
    response["Content-Disposition"] = f'attachment; filename="{rows.model._meta.model_name}.json"'
    serializers.serialize("json", rows.iterator(500), stream=response)
    return response


class ServiceAdmin(admin.ModelAdmin):
    """An admin that writes through services. It deletes no row directly: a model offers its service as an action."""

    show_full_result_count = False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def save_related(
        self, request: HttpRequest, form: forms.ModelForm, formsets: Iterable[object], change: bool
    ) -> None:
        """Save nothing, since `save_model` hands the relations to the service too."""


class RecordAdmin(ServiceAdmin):
    """A read-only admin, for rows that only the app writes."""

    actions = [download]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


class EditsOnly(forms.ModelForm):
    """A form whose fields count as changed only against what the page showed, so a stale page reverts nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:  # noqa: ANN401 - passed on to Django
        super().__init__(*args, **kwargs)
        for field in self.fields.values() if self.instance.pk else []:
            field.show_hidden_initial = True

    def as_shown(self, *names: str) -> dict[str, str]:
        """Return the values that the page showed in these fields."""
        return {name: self.data[key] for name in names if (key := self.add_initial_prefix(name)) in self.data}


def changed_fields(form: forms.ModelForm) -> JsonObject:
    return {name: form.cleaned_data[name] for name in form.changed_data}


def register_records(model: type[Model], shown: list[str], filtered_by: str) -> None:
    """Give a model a read-only admin that lists the fields `shown`, searches the first and filters by `filtered_by`."""
    admin.site.register(model, RecordAdmin, list_display=shown, list_filter=[filtered_by], search_fields=shown[:1])
