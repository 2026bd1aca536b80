"""Base classes for every app's admin. Writes go through services, so they reach the timeline."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core import serializers
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from tasks.lib.errors import Outdated, Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.translatable import StrOrPromise
from tasks.services.done_rule import ChecksUnmet

M = TypeVar("M", bound=Model)
Action = Callable[..., HttpResponse | None]
ROWS_SHOWN = 20


def bulk_action(name: str, description: StrOrPromise, service: Callable[..., object]) -> Action:
    """Make an admin action that calls a service on each row, and reports the rows that it refuses."""

    def action(model_admin: admin.ModelAdmin, request: HttpRequest, rows: QuerySet[Model]) -> None:
        apply_to_each(request, description, rows, service)

    action.__name__ = name
    return admin.action(description=description)(action)


def form_action(
    name: str,
    description: StrOrPromise,
    form_class: type[forms.Form],
    apply: Callable[[HttpRequest, QuerySet[M], JsonObject], None],
) -> Action:
    """Make an admin action that lists the selection and asks for a form's values before it calls `apply`."""

    def action(model_admin: admin.ModelAdmin, request: HttpRequest, rows: QuerySet[M]) -> HttpResponse | None:
        form = form_class(request.POST if "apply" in request.POST else None)
        if form.is_valid():
            apply(request, rows, form.cleaned_data)
            return None
        kept = ("action", "select_across", ACTION_CHECKBOX_NAME)
        context = model_admin.admin_site.each_context(request) | {
            "title": description,
            "opts": model_admin.opts,
            "form": form,
            "count": rows.count(),
            "shown": rows[:ROWS_SHOWN],
            "sent": [(field, value) for field in kept for value in request.POST.getlist(field)],
        }
        return TemplateResponse(request, "admin/action_form.html", context)

    action.__name__ = name
    return admin.action(description=format_lazy("{}…", description))(action)


def apply_to_each(
    request: HttpRequest, action: StrOrPromise, rows: QuerySet[M], service: Callable[[M], object]
) -> None:
    refusals = []
    for row in rows:
        try:
            service(row)
        except Refused as refusal:
            refusals.append((row, refusal))
    report(request, action, len(rows), refusals)


def report(request: HttpRequest, action: StrOrPromise, count: int, refusals: Sequence[tuple[Model, Refused]]) -> None:
    """Say how many of `count` rows an action changed, and why not the others."""
    for row, refusal in refusals[:ROWS_SHOWN]:
        messages.error(request, f"{row}: {refusal}")
    if more := len(refusals[ROWS_SHOWN:]):
        messages.error(request, _("And %(count)s more.") % {"count": more})
    if succeeded := count - len(refusals):
        messages.success(request, _("%(action)s: %(count)s done.") % {"action": action, "count": succeeded})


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

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: JsonObject | None = None,
    ) -> HttpResponse:
        """Save the form. If a service refuses, show the form again with what was typed, and the cause."""
        try:
            return super().changeform_view(request, object_id, form_url, extra_context)
        except Refused as refusal:
            if request.method != "POST" or isinstance(refusal, ChecksUnmet):  # That one has a page which asks.
                raise
            request.refusal = refusal  # type: ignore[attr-defined]
            return super().changeform_view(request, object_id, form_url, extra_context)

    def get_form(
        self,
        request: HttpRequest,
        obj: Model | None = None,
        change: bool = False,
        **kwargs: Any,  # noqa: ANN401 - passed on to Django
    ) -> type[forms.ModelForm]:
        form = super().get_form(request, obj, change, **kwargs)
        if refusal := getattr(request, "refusal", None):
            return type(form.__name__, (RefusedForm, form), {"refusal": refusal})
        return form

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


class RefusedForm(forms.ModelForm):
    """A form whose values a service has refused."""

    refusal: Refused

    def clean(self) -> JsonObject | None:
        super().clean()
        if isinstance(self.refusal, Outdated):
            self._show_newer_texts()
        raise forms.ValidationError(str(self.refusal))

    def _show_newer_texts(self) -> None:
        """Show each edited text as it is stored now, and let the next save replace that."""
        self.data = data = self.data.copy()  # type: ignore[attr-defined]
        for name in self.changed_data:
            stored, shown = self.initial.get(name), data.get(self.add_initial_prefix(name))
            if isinstance(stored, str) and shown is not None and shown.split() != stored.split():
                data[self.add_initial_prefix(name)] = stored
                self.add_error(name, _("It now reads: %(text)s") % {"text": stored})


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
