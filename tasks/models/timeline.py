"""The timeline of events, and the log of requests."""

from typing import Self

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tasks.lib.provenance import Actor, Client, current
from tasks.models.task import Task


def current_client() -> str:
    return current().client


def current_actor() -> str:
    return current().actor


class Attributed(models.Model):
    """A row that notes who made it."""

    client = models.CharField(max_length=10, choices=Client, default=current_client)
    actor = models.CharField(max_length=10, choices=Actor, default=current_actor)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class EventQuerySet(models.QuerySet["Event"]):
    def newest_id(self) -> int:
        return self.values_list("pk", flat=True).first() or 0

    def readable(self) -> Self:
        """Hide from an agent the gate and run events of other tasks, since those quote a transcript."""
        who = current()
        quoting = Q(type__startswith="gate_") | Q(type__startswith="run_")
        return self.filter(~quoting | Q(task_id=who.task_id or 0)) if who.is_agent else self


class Event(Attributed):
    """A line of the append-only timeline. Open pages refresh when one is added."""

    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="events")
    type = models.CharField(max_length=50)
    message = models.TextField()
    data = models.JSONField(default=dict, blank=True, encoder=DjangoJSONEncoder)

    objects = EventQuerySet.as_manager()

    class Meta:
        verbose_name = _("timeline event")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.message

    @property
    def earlier_text(self) -> str:
        """The description, summary or comment that this change replaced."""
        changes = self.data.get("changes", {})
        return (changes.get("description") or changes.get("summary") or changes.get("text") or {}).get("from", "")


class Operation(Attributed):
    """A request that tried to change something. Its body and query are not kept."""

    method = models.CharField(max_length=10)
    path = models.CharField(max_length=500)
    status_code = models.PositiveSmallIntegerField()

    class Meta:
        verbose_name = _("operation")
        ordering = ["-id"]
        indexes = [models.Index(fields=["created_at"], name="operation_age")]

    def __str__(self) -> str:
        return f"{self.method} {self.path}"
