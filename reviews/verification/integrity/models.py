from django.db import models
from django.utils.translation import gettext_lazy as _

from tasks.models import Task


class Acceptance(models.Model):
    """A person's word that some changed lines of a task's tests or checks may land."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="acceptances")
    # A digest of those lines.
    key = models.CharField(max_length=64)
    path = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("accepted test change")
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["task", "key"], name="one_acceptance_per_change")]

    def __str__(self) -> str:
        return self.path
