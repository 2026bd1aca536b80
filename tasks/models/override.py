from django.db import models
from django.utils.translation import gettext_lazy as _


class Override(models.Model):
    """A setting changed in the app, which wins over the environment."""

    key = models.CharField(max_length=100, primary_key=True)
    value = models.TextField(blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = _("setting override")

    def __str__(self) -> str:
        return self.key
