from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from tasks.models.hideable import Hideable


class CommandTemplate(Hideable):
    """How to start an agent's own program, outside ACP."""

    class Intent(models.TextChoices):
        START = "start", _("Start")
        RESUME = "resume", _("Resume")
        BATCH = "batch", _("Batch")
        RELAY = "relay", _("Relay")

    provider = models.SlugField(max_length=50)
    intent = models.CharField(max_length=10, choices=Intent)
    name = models.CharField(max_length=100)
    # Words as a shell splits them, with {{placeholders}}. No shell runs it.
    command = models.CharField(max_length=4000)
    position = models.PositiveIntegerField(default=0)
    is_enabled = models.BooleanField(default=True)
    is_default = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("command template")
        ordering = ["position", "id"]
        constraints = [
            models.UniqueConstraint(
                fields=["provider", "intent"], condition=Q(is_default=True), name="one_default_template"
            )
        ]

    def __str__(self) -> str:
        return f"{self.provider}: {self.name}"
