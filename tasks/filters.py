"""The filters that pages and API routes share."""

from functools import reduce
from operator import or_
from typing import Any

import django_filters
from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid, explain, find
from tasks.models import Dependency, Involvement, Operation, Priority, Status, Tag, Task, TaskRepository
from tasks.models.task import TaskQuerySet
from tasks.overview import Overview
from tasks.parsing.choices import one_of
from tasks.search import index
from tasks.services.people import require_person_named
from tasks.stages import LABELS


class Filters(django_filters.FilterSet):
    @property
    def rows(self) -> QuerySet[Any]:
        """The matching rows. A filter that cannot be understood is refused, not skipped."""
        if not self.is_valid():
            raise Invalid(explain(ValidationError(self.errors.as_data())))
        return self.qs


class WordsField(forms.Field):
    """A list of words, from a parameter that is repeated or has commas."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: list[str] | None) -> list[str]:
        return [word for each in value or [] for word in each.split(",") if word.strip()][:50]


class Words(django_filters.Filter):
    field_class = WordsField


class Number(django_filters.Filter):
    field_class = forms.IntegerField

    def __init__(self, *args: str, min_value: int = 0, max_value: int = 2**63 - 1, **kwargs: object) -> None:
        super().__init__(*args, min_value=min_value, max_value=max_value, **kwargs)


class TaskFilters(Filters):
    status = Words(method="by_status")
    stage = Words(method="by_stage")
    priority = Words(method="by_priority")
    tag = Words(method="by_tags")
    person = django_filters.CharFilter(method="by_person")
    repository_id = Number(method="by_repository")
    blocked_by = Number(method="by_blocker")
    parent_id = Number("parent")
    due_within = Number(method="by_deadline", min_value=0, max_value=36500)
    q = django_filters.CharFilter(method="by_words")

    class Meta:
        model = Task
        fields: list[str] = []

    def by_status(self, tasks: TaskQuerySet, name: str, typed: list[str]) -> TaskQuerySet:
        return tasks.filter(status__in=[one_of(Status.values, each, _("Status")) for each in typed])

    def by_stage(self, tasks: TaskQuerySet, name: str, typed: list[str]) -> TaskQuerySet:
        stages = [one_of(list(LABELS), each, _("Stage")) for each in typed]
        overview = Overview.of(self.request) if self.request else Overview()
        return tasks.filter(reduce(or_, map(overview.in_stage, stages)))

    def by_priority(self, tasks: TaskQuerySet, name: str, typed: list[str]) -> TaskQuerySet:
        return tasks.filter(priority__in=[one_of(Priority.values, each, _("Priority")) for each in typed])

    def by_tags(self, tasks: TaskQuerySet, name: str, typed: list[str]) -> TaskQuerySet:
        for each in typed:
            tasks = tasks.filter(pk__in=Task.tags.through.objects.filter(tag__key=Tag.key_for(each)).values("task"))
        return tasks

    def by_person(self, tasks: TaskQuerySet, name: str, typed: str) -> TaskQuerySet:
        return tasks.filter(pk__in=Involvement.objects.filter(person=require_person_named(typed)).values("task"))

    def by_repository(self, tasks: TaskQuerySet, name: str, pk: int) -> TaskQuerySet:
        return tasks.filter(pk__in=TaskRepository.objects.filter(repository=pk).values("task"))

    def by_blocker(self, tasks: TaskQuerySet, name: str, pk: int) -> TaskQuerySet:
        return tasks.filter(pk__in=Dependency.objects.filter(before=find(Task, pk)).values("after"))

    def by_deadline(self, tasks: TaskQuerySet, name: str, days: int) -> TaskQuerySet:
        return tasks.due_within(days)

    def by_words(self, tasks: TaskQuerySet, name: str, words: str) -> TaskQuerySet:
        return tasks.filter(pk__in=index.matching_ids(index.TASK, words))


class OperationFilters(Filters):
    class Meta:
        model = Operation
        fields = ["client", "actor"]
