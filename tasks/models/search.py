from django.db import models
from django.utils.translation import gettext_lazy as _

from tasks.models.task import Task


class SearchDocument(models.Model):
    """A text that search can find. Its row in the full-text table has the same id."""

    kind = models.CharField(max_length=20)
    object_id = models.PositiveBigIntegerField()
    # A long text is indexed in several parts.
    part = models.PositiveIntegerField(default=0)
    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="+")
    title = models.TextField(blank=True)
    body = models.TextField(blank=True)

    class Meta:
        verbose_name = _("search document")
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["kind", "object_id", "part"], name="one_document_per_part")]

    def __str__(self) -> str:
        return f"{self.kind} {self.object_id}"
