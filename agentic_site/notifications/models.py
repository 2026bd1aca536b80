from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Channel(models.Model):
    """A service that notifications are sent to."""

    # An apprise URL. It holds the service's secret, so only `label` is ever shown.
    url = models.CharField(max_length=2000, editable=False)
    label = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)
    removed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("notification channel")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.label


class Sighting(models.Model):
    """Marks an inbox entry as notified. It is deleted with the entry, so an entry that returns is notified again."""

    kind = models.CharField(max_length=50)
    object_id = models.BigIntegerField()

    class Meta:
        verbose_name = _("notified entry")
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["kind", "object_id"], name="told_once")]

    def __str__(self) -> str:
        return f"{self.kind} {self.object_id}"


class Notification(models.Model):
    # The inbox's kind, `several`, `autopilot_summary` or `test`.
    kind = models.CharField(max_length=50)
    title = models.CharField(max_length=200)
    body = models.CharField(max_length=500)
    # The path of the page on which to act.
    path = models.CharField(max_length=2000)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("notification")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def due(self) -> Self:
        return self.filter(state=Delivery.State.WAITING, due_at__lte=timezone.now())

    def overdue(self) -> Self:
        """Return the deliveries whose sender died while sending."""
        return self.filter(state=Delivery.State.SENDING, due_at__lte=timezone.now())


class Delivery(models.Model):
    """The sending of one notification to one channel."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        SENDING = "sending", _("Sending")
        SENT = "sent", _("Sent")
        FAILED = "failed", _("Failed")

    notification = models.ForeignKey(Notification, models.CASCADE, related_name="deliveries")
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    # When the next try is due or, while sending, when this try must have ended.
    due_at = models.DateTimeField(default=timezone.now)
    tries = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        verbose_name = _("delivery")
        verbose_name_plural = _("deliveries")
        ordering = ["id"]
        indexes = [models.Index(fields=["due_at"], condition=Q(state__in=["waiting", "sending"]), name="delivery_due")]

    def __str__(self) -> str:
        return f"{self.notification_id} → {self.channel_id}"
