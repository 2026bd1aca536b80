"""The filters that pages and API routes share."""

from typing import Any

import django_filters
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from tasks.errors import Invalid, explain
from tasks.models import Operation, Priority, Status, Task
from tasks.models.task import TaskQuerySet
from tasks.services.tasks import one_of


class Filters(django_filters.FilterSet):
    @property
    def rows(self) -> QuerySet[Any]:
        """The matches. A filter that cannot be understood is refused, not skipped."""
        if not self.is_valid():
            raise Invalid(explain(ValidationError(self.errors.as_data())))
        return self.qs


class TaskFilters(Filters):
    status = django_filters.CharFilter(method="by_status")
    priority = django_filters.CharFilter(method="by_priority")
    repository_id = django_filters.NumberFilter("repository_links__repository_id")
    q = django_filters.CharFilter(method="by_words")

    class Meta:
        model = Task
        fields: list[str] = []

    def by_status(self, tasks: TaskQuerySet, name: str, value: str) -> TaskQuerySet:
        return tasks.filter(status=one_of(Status.values, value, _("Status")))

    def by_priority(self, tasks: TaskQuerySet, name: str, value: str) -> TaskQuerySet:
        return tasks.filter(priority=one_of(Priority.values, value, _("Priority")))

    def by_words(self, tasks: TaskQuerySet, name: str, value: str) -> TaskQuerySet:
        return tasks.matching(value)


class OperationFilters(Filters):
    class Meta:
        model = Operation
        fields = ["client", "actor"]
