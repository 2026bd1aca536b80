from django.db import models
from django.utils.translation import gettext_lazy as _


class Dismissal(models.Model):
    """An entry that the inbox no longer shows."""

    kind = models.CharField(max_length=50)
    object_id = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("dismissal")
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["kind", "object_id"], name="one_dismissal_per_object")]

    def __str__(self) -> str:
        return f"{self.kind} {self.object_id}"
