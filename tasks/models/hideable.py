from typing import ClassVar, Self, TypeVar

from django.db import models

M = TypeVar("M", bound=models.Model, covariant=True)


class PresentManager(models.Manager[M]):
    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(removed_at=None)


class Hideable(models.Model):
    """A model whose rows are only hidden when they are removed, so that they can come back."""

    removed_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects: ClassVar[PresentManager[Self]] = PresentManager()
    with_removed: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True
