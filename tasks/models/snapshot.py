"""Snapshots, which store tasks as they were so that changes can be undone."""

from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from tasks.models.timeline import Attributed


class SnapshotQuerySet(models.QuerySet["Snapshot"]):
    def whole(self) -> Self:
        return self.exclude(task_count=None)


class Snapshot(Attributed):
    """A copy of tasks as they were: all of them if it was taken by hand, else those that one operation changed."""

    class Reason(models.TextChoices):
        MANUAL = "manual", _("By hand")
        MERGE = "merge", _("Before a merge")
        DELETE = "delete", _("Before a delete")
        BATCH = "batch", _("Before a batch edit")
        WIRE = "wire", _("Before relinking")
        RESTORE = "restore", _("Before a restore")

    reason = models.CharField(max_length=10, choices=Reason)
    label = models.CharField(max_length=300, blank=True)
    # Null while the snapshot is being written.
    task_count = models.PositiveIntegerField(null=True)

    objects = SnapshotQuerySet.as_manager()

    class Meta:
        verbose_name = _("snapshot")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.label or self.get_reason_display()


class SnapshotChunk(models.Model):
    """Some of a snapshot's tasks, as compressed JSON."""

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="chunks")
    before = models.BinaryField()
    # The tasks as the operation left them. With this, a restore undoes exactly that operation.
    after = models.BinaryField(null=True)

    class Meta:
        verbose_name = _("snapshot chunk")
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.snapshot_id}/{self.pk}"
