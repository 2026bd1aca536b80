from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext_lazy as _

from agents.models.job import Worker


class HostQuerySet(models.QuerySet["Host"]):
    def alive(self) -> Self:
        return self.filter(Exists(Worker.objects.alive().filter(host=OuterRef("name"))))


class Host(models.Model):
    """A machine with a worker. The home has the worktrees, and any other works in copies of them."""

    name = models.CharField(max_length=255, unique=True)
    is_home = models.BooleanField(default=False)
    # The home's follows from the shared secret. Any other's tells two machines of one name apart.
    mark = models.CharField(max_length=64, blank=True)
    # Of the home: where other hosts reach it, and the settings in its environment, which they adopt.
    url = models.CharField(max_length=2000, blank=True)
    configuration = models.JSONField(default=dict, blank=True)
    # The ids of the harnesses that are installed there, and of the repositories that it has cloned.
    harnesses = models.JSONField(default=list, blank=True)
    repositories = models.JSONField(default=list, blank=True)
    is_draining = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = HostQuerySet.as_manager()

    class Meta:
        verbose_name = _("host")
        ordering = ["-is_home", "name"]
        constraints = [models.UniqueConstraint(fields=["is_home"], condition=models.Q(is_home=True), name="one_home")]

    def __str__(self) -> str:
        return self.name


def harnesses_elsewhere() -> set[str]:
    return {pk for ids in Host.objects.filter(is_home=False).values_list("harnesses", flat=True) for pk in ids}
