"""The base of rows that a short job claims under a lease. The queue message is only a hint."""

from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone


class Pending(models.Model):
    wanted_at = models.DateTimeField(null=True, blank=True, editable=False)
    # A rate limit holds the work back until then.
    not_before = models.DateTimeField(null=True, blank=True, editable=False)
    # A job's lease. Once it has lapsed, another takes the work.
    busy_until = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        abstract = True

    @property
    def is_pending(self) -> bool:
        return self.wanted_at is not None

    @property
    def is_held(self) -> bool:
        return bool(self.wanted_at and self.not_before and self.not_before > timezone.now())

    @staticmethod
    def is_free() -> Q:
        now = timezone.now()
        return ~Q(busy_until__gt=now) & ~Q(not_before__gt=now)

    @classmethod
    def takeable(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(cls.is_free(), wanted_at__isnull=False).order_by("wanted_at")

    def row(self) -> models.QuerySet[Self]:
        return type(self)._base_manager.filter(pk=self.pk)

    def take(self, lease: timedelta) -> bool:
        return bool(self.row().filter(self.is_free()).update(busy_until=timezone.now() + lease))
