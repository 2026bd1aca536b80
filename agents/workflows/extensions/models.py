from django.db import models
from django.utils.translation import gettext_lazy as _

from tasks.models import Repository


class Extension(models.Model):
    """Python code that registers tools and workflows. The app only keeps what it said, and never imports it."""

    class Kind(models.TextChoices):
        FILE = "file", _("File")
        PACKAGE = "package", _("Package")
        INSTALLED = "installed", _("Installed beside Agentic")

    name = models.CharField(max_length=200)
    repository = models.ForeignKey(Repository, models.CASCADE, null=True, blank=True, related_name="extensions")
    kind = models.CharField(max_length=10, choices=Kind)
    # A file, a folder that pip has filled, or an entry point as `folder|module:function`.
    location = models.CharField(max_length=4096, unique=True)
    # What it was added from, and is updated from.
    origin = models.CharField(max_length=4096, blank=True)
    # The extension is read again when this changes.
    stamp = models.CharField(max_length=200, blank=True)
    tools = models.JSONField(default=list, blank=True)
    workflows = models.JSONField(default=list, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        verbose_name = _("extension")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name
