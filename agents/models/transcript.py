from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.run import Run


class RunEvent(models.Model):
    """One thing that happened in a run. `seq` counts from 1, with no gap, across retries."""

    class Type(models.TextChoices):
        USER = "user"
        MESSAGE = "message"
        THOUGHT = "thought"
        TOOL_CALL = "tool_call"
        TOOL_UPDATE = "tool_update"
        PLAN = "plan"
        USAGE = "usage"
        PERMISSION = "permission"
        INFO = "info"
        WARNING = "warning"
        ERROR = "error"

    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=20, choices=Type)
    text = models.TextField(blank=True)
    data = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("run event")
        ordering = ["run_id", "seq"]
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="one_event_per_seq")]

    def __str__(self) -> str:
        return f"{self.run_id}/{self.seq} {self.type}"


class Entry(models.Model):
    """What a reader sees: a passage of text, or a tool call with its updates merged.

    Written with the events that it folds, so a page never has to replay a long run.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="entries", db_index=False)
    first_seq = models.PositiveIntegerField()
    last_seq = models.PositiveIntegerField()
    type = models.CharField(max_length=20, choices=RunEvent.Type)
    text = models.TextField(blank=True)
    data = models.JSONField(default=dict, blank=True)

    class Meta:
        verbose_name = _("transcript entry")
        verbose_name_plural = _("transcript entries")
        ordering = ["run_id", "first_seq"]
        constraints = [models.UniqueConstraint(fields=["run", "first_seq"], name="one_entry_per_seq")]
        indexes = [models.Index(fields=["run", "last_seq"], name="entry_changes")]

    def __str__(self) -> str:
        return f"{self.run_id}/{self.first_seq} {self.type}"
