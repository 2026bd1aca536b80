"""The admin's actions on a selection of tasks. Each asks for its value, and the history can undo it."""

from collections.abc import Callable
from datetime import datetime

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject
from tasks.lib.translatable import StrOrPromise
from tasks.lib.web.admin import Action, form_action, report
from tasks.models import Priority, Repository, Status, Task
from tasks.parsing.dates import parse_deadline
from tasks.services.restructure import update_each
from tasks.services.tasks import TaskChanges


class TagsForm(forms.Form):
    tags = forms.CharField(label=_("Tags"), help_text=_("Separated by commas."))


class StatusForm(forms.Form):
    status = forms.ChoiceField(label=_("Status"), choices=Status.choices)


class PriorityForm(forms.Form):
    priority = forms.ChoiceField(label=_("Priority"), choices=Priority.choices[::-1], initial=Priority.MEDIUM)


class DeadlineForm(forms.Form):
    deadline = forms.CharField(
        label=_("Deadline"), required=False, help_text=_("fri, tomorrow 9:00, 1 Nov. Blank removes it.")
    )

    def clean_deadline(self) -> datetime | None:
        try:
            return parse_deadline(typed) if (typed := self.cleaned_data["deadline"]) else None
        except Invalid as error:
            raise forms.ValidationError(str(error)) from None


class RepositoryForm(forms.Form):
    repository = forms.ModelChoiceField(Repository.objects.all(), label=_("Repository"))
    how = forms.ChoiceField(
        label=_("Change"),
        choices=[
            ("only", _("Make it their only repository")),
            ("link", _("Link it as well")),
            ("unlink", _("Unlink it")),
        ],
    )


def _repositories(task: Task, values: JsonObject) -> TaskChanges:
    pk, linked = values["repository"].pk, task.repository_ids
    ids = {"only": [pk], "link": [*linked, pk], "unlink": [each for each in linked if each != pk]}
    return {"repository_ids": ids[values["how"]]}


def _edit(
    name: str, description: StrOrPromise, form: type[forms.Form], changes: Callable[[Task, JsonObject], TaskChanges]
) -> Action:
    def apply(request: HttpRequest, rows: QuerySet[Task], values: JsonObject) -> None:
        tasks = list(rows)
        report(request, description, len(tasks), update_each(tasks, lambda task: changes(task, values)))

    return form_action(name, description, form, apply)


EDITS = [
    _edit("add_tags", _("Add tags"), TagsForm, lambda task, values: {"add_tags": [values["tags"]]}),
    _edit("remove_tags", _("Remove tags"), TagsForm, lambda task, values: {"remove_tags": [values["tags"]]}),
    _edit("set_status", _("Set the status"), StatusForm, lambda task, values: {"status": values["status"]}),
    _edit("set_priority", _("Set the priority"), PriorityForm, lambda task, values: {"priority": values["priority"]}),
    _edit("set_deadline", _("Set the deadline"), DeadlineForm, lambda task, values: {"deadline": values["deadline"]}),
    _edit("set_repository", _("Set the repository"), RepositoryForm, _repositories),
]
