from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tasks.models import Task


class EntryQuerySet(models.QuerySet["StackEntry"]):
    def stacked(self) -> Self:
        """Filter to the entries that are on the stack, the current one first."""
        return self.filter(left_at=None).order_by("rank", "id")

    def history(self) -> Self:
        return self.filter(left_at__isnull=False, task__deleted_at=None).order_by("-left_at", "-id")


class StackEntry(models.Model):
    """A task's place on the focus stack, and the time that it has spent on top."""

    class Left(models.TextChoices):
        CLOSED = "closed", _("Closed")
        REMOVED = "removed", _("Removed")
        DELETED = "deleted", _("Deleted")

    task = models.OneToOneField(Task, models.CASCADE, related_name="stack_entry")
    # Ranks lie far apart, so that a move changes one row.
    rank = models.BigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    left_at = models.DateTimeField(null=True, blank=True)
    left_because = models.CharField(max_length=10, choices=Left, blank=True)

    execution_count = models.PositiveIntegerField(default=0)
    started_at = models.DateTimeField(null=True, blank=True)
    # Set while it is the current one.
    current_since = models.DateTimeField(null=True, blank=True)
    stopped_at = models.DateTimeField(null=True, blank=True)
    time_before = models.DurationField(default=timedelta)

    objects = EntryQuerySet.as_manager()

    class Meta:
        verbose_name = _("stack entry")
        verbose_name_plural = _("stack entries")
        ordering = ["rank", "id"]
        indexes = [
            models.Index(fields=["left_at", "rank", "id"], name="stack_order"),
            models.Index(fields=["current_since"], condition=Q(current_since__isnull=False), name="stack_current"),
        ]

    def __str__(self) -> str:
        return f"#{self.task_id}"

    @property
    def is_current(self) -> bool:
        return self.current_since is not None

    @property
    def duration(self) -> timedelta:
        return self.time_before + (
            max(timezone.now() - self.current_since, timedelta()) if self.current_since else timedelta()
        )

    @property
    def last_current(self) -> datetime | None:
        return self.current_since or self.stopped_at
